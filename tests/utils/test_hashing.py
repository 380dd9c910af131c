from earmark.utils.hashing import hash_name


def test_hash_name_returns_sha256_prefix():
    assert hash_name("abc") == 0xBA7816BF8F01CF  # from the test vector in FIPS 180-2


def test_hash_name_replaces_lone_surrogate():
    assert hash_name("\udcff") == hash_name("?")
