import pytest

from support.servers import ApiClient
from support.uploads import JOHN_1


@pytest.fixture
def client(store_location):
    """A client with the full key `main`, through which "john" is enrolled from JOHN_1."""
    with ApiClient(store_location) as client:
        client.post_audio("speakers/john/enroll", JOHN_1)
        yield client
