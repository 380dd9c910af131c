"""The web page, in Chromium and Firefox."""

import os
from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

import earmark
from earmark.backend.base import build_voiceprint
from earmark.scoring.adaptation import SpeakerProfile
from earmark.store.speaker_store import SpeakerStore
from support.audio import SAMPLE_RATE, encode_audio, read_samples
from support.browsers import Browser
from support.files import DEMO_DIRECTORY, REPOSITORY_ROOT, write_file
from support.ports import find_free_port
from support.proxies import run_nginx
from support.servers import API_KEY, ServerProcess

JOHN_1 = DEMO_DIRECTORY / "john-1.opus"
JOHN_2 = DEMO_DIRECTORY / "john-2.opus"
JOHN_3 = DEMO_DIRECTORY / "john-3.opus"
CORI = DEMO_DIRECTORY / "cori-1.opus"
LINDA_1 = DEMO_DIRECTORY / "ljspeech-1.opus"
LINDA_2 = DEMO_DIRECTORY / "ljspeech-2.opus"
MARKUP_NAME = '<img src=x onerror="document.title=1"> Zoë & co?'
PHONE_WIDTH = 360
DESKTOP_WIDTH = 1000


@pytest.fixture(scope="module")
def store_path(tmp_path_factory, neural_model_directory):
    """The location of the server's store, which uses the neural model."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_MODELS", str(neural_model_directory))
        yield tmp_path_factory.mktemp("page") / "voices.db"


@pytest.fixture(scope="module")
def server(store_path):
    with ServerProcess(store_path) as server:
        yield server


@pytest.fixture
def verifier(server, store_path):
    """A verifier on the server's store. The speakers are deleted after each test."""
    with earmark.Verifier(store_path) as verifier:
        yield verifier
        for summary in verifier.speakers():
            verifier.delete(summary.speaker)


@pytest.fixture
def store(server, store_path):
    with SpeakerStore(store_path) as store:
        yield store


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    microphone_path = tmp_path_factory.mktemp("browser") / "microphone.wav"
    write_file(microphone_path, encode_audio(read_samples(JOHN_2), 48000))
    browser = Browser(request.param, microphone_path)
    yield browser
    browser.close()


@pytest.fixture
def page(browser, verifier):
    """The browser, signed out, with an empty store. A test fails if it logs a console error."""
    yield browser
    browser.run_script("sessionStorage.clear()")
    browser.driver.get("about:blank")
    assert not browser.pop_console_errors()


@pytest.fixture
def signed_in_page(page, server):
    sign_in(page, server.url)
    return page


@pytest.fixture
def https_page(page, server):
    """The page behind nginx with TLS, signed in."""
    port = find_free_port()
    with run_nginx(server, port, use_tls=True):
        sign_in(page, f"https://127.0.0.1:{port}/")
        yield page


@pytest.fixture
def store_page(signed_in_page, verifier):
    """The store screen, with three speakers."""
    verifier.enroll("John", [JOHN_1, JOHN_2, JOHN_3])
    verifier.enroll("Cori", CORI, group="staff")
    verifier.enroll("Linda", [LINDA_1, LINDA_2])
    signed_in_page.click_button("Store")
    signed_in_page.wait_for_text("#rates", "of impostors get in")
    signed_in_page.wait_for_text("#speakers button")
    return signed_in_page


@pytest.fixture
def verify_only_page(page, server, store, verifier, request):
    """The page, signed in with a verify-only key that is named after the test."""
    verifier.enroll(MARKUP_NAME, [JOHN_1, JOHN_2])
    with store.open_transaction() as transaction:
        api_key = transaction.api_keys.create_key(get_key_name(request), verify_only=True)
    sign_in(page, server.url, api_key)
    return page


def get_key_name(request):
    return request.node.name.replace("[", ".").removesuffix("]")


def sign_in(page, url, api_key=API_KEY):
    page.driver.get(url)
    page.fill_input("#key", api_key + Keys.ENTER)
    page.wait_for_text("#record")


def submit_files(page, name, *paths):
    page.select_files(*paths)
    page.fill_input("#name", name + Keys.ENTER)


def select_speaker(page, name):
    page.find_element(f"#speakers [value={name}]").click()


def wait_for_speaker_count(page, expected_count):
    page.wait_until(lambda: len(page.get_visible_texts("#speakers button")) == expected_count)


def check_layout(page, screen_name):
    """Assert that the page does not overflow horizontally, in each width and color scheme.

    Screenshots are saved in the directory EARMARK_TEST_SCREENSHOTS, if it is set.
    """
    if page.name != "chromium":  # needs the Chrome DevTools Protocol
        return
    screenshot_directory = os.environ.get("EARMARK_TEST_SCREENSHOTS")
    for color_scheme in "light", "dark":
        media = {"features": [{"name": "prefers-color-scheme", "value": color_scheme}]}
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        for width in PHONE_WIDTH, DESKTOP_WIDTH:
            viewport = {"width": width, "height": 100, "deviceScaleFactor": 1, "mobile": False}
            page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", viewport)
            viewport["height"] = page.run_script("return document.documentElement.scrollHeight")
            page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", viewport)
            assert page.run_script("return document.documentElement.scrollWidth") <= width
            if screenshot_directory:
                file_name = f"{screen_name}-{width}-{color_scheme}.png"
                page.driver.save_screenshot(f"{screenshot_directory}/{file_name}")
    page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def insert_synthetic_speakers(store, source_name, random_speaker_count):
    """Insert "copy 0", a duplicate of `source_name`, and speakers with random embeddings."""
    with store.open_transaction() as transaction:
        transaction.begin_voiceprint_update()
        speakers = transaction.speakers
        recording, evidence = speakers.load_history(speakers.get_speaker(source_name))[0]
        shape = random_speaker_count, len(evidence.values)
        random_embeddings = np.random.default_rng(0).standard_normal(shape, np.float32)
        for index, embedding in enumerate([evidence.values, *random_embeddings]):
            new_evidence = replace(evidence, values=embedding)
            voiceprint = build_voiceprint(transaction.model.backend, [new_evidence])
            speakers.save_speaker(
                f"copy {index}",
                SpeakerProfile.from_supervised(voiceprint),
                [(replace(recording, id=0), new_evidence)],
            )


def test_sign_in_form_starts_without_error(page, server):
    page.driver.get(server.url)

    page.wait_for_text("#unlock")
    assert not page.get_visible_texts("#error")


def test_sign_in_rejects_invalid_key(page, server):
    page.driver.get(server.url)

    page.fill_input("#key", "invalid" + Keys.ENTER)

    page.wait_for_text("#error", "wrong key")
    check_layout(page, "key")


def test_reload_keeps_user_signed_in(signed_in_page):
    signed_in_page.driver.refresh()

    signed_in_page.wait_for_text("#record")


def test_sign_out_clears_session_storage(signed_in_page):
    signed_in_page.click_button("Forget key")

    signed_in_page.wait_for_text("#unlock")
    assert signed_in_page.run_script("return sessionStorage.length") == 0


def test_verify_only_key_allows_only_verification(verify_only_page):
    submit_files(verify_only_page, MARKUP_NAME, JOHN_3)

    verify_only_page.wait_for_text("#verdict", "Accepted")
    assert not verify_only_page.get_visible_texts("nav, #modes, #adapting")


def test_revoked_key_signs_user_out(verify_only_page, store, request):
    with store.open_transaction() as transaction:
        transaction.api_keys.revoke_key(get_key_name(request))

    submit_files(verify_only_page, MARKUP_NAME, JOHN_3)

    verify_only_page.wait_for_text("#unlock")
    verify_only_page.wait_for_text("#error", "revoked")


def test_enroll_rejects_name_with_slash(signed_in_page):
    signed_in_page.click_button("Enrol")

    submit_files(signed_in_page, "a/b", JOHN_1, JOHN_2)

    signed_in_page.wait_for_text("#error", "slash")


def test_enroll_shows_result_and_escapes_name(signed_in_page):
    signed_in_page.click_button("Enrol")

    submit_files(signed_in_page, MARKUP_NAME, JOHN_1, JOHN_2)

    signed_in_page.wait_for_text("#words", "2 recordings")
    assert signed_in_page.get_visible_texts("#verdict") == [f"Enrolled {MARKUP_NAME}"]
    assert signed_in_page.driver.title == "earmark"
    assert signed_in_page.run_script("return document.activeElement.id") == "name"


def test_enroll_reports_mismatched_voice(signed_in_page, verifier):
    verifier.enroll(MARKUP_NAME, [JOHN_1, JOHN_2])
    signed_in_page.click_button("Enrol")

    submit_files(signed_in_page, MARKUP_NAME, CORI)

    signed_in_page.wait_for_text("#words", "someone other than")


def test_verify_result_is_cleared_by_new_file(signed_in_page, verifier):
    verifier.enroll(MARKUP_NAME, [JOHN_1, JOHN_2])
    submit_files(signed_in_page, MARKUP_NAME, JOHN_3)
    signed_in_page.wait_for_text("#verdict", "Accepted")

    signed_in_page.select_files(CORI)

    assert not signed_in_page.get_visible_texts("#result")
    assert signed_in_page.driver.title == "earmark"


def test_verify_unknown_name_suggests_enrollment(signed_in_page):
    submit_files(signed_in_page, "Jane", JOHN_1)

    signed_in_page.wait_for_text("#error", "No speaker is called 'Jane'; enroll them first.")


def test_rate_limit_shows_retry_delay(signed_in_page, verifier):
    name = f"John in {signed_in_page.name}"  # rejections are counted by name
    verifier.enroll(name, [JOHN_1, JOHN_2])
    signed_in_page.fill_input("#name", name)
    signed_in_page.select_files(CORI)
    for _ in range(5):
        signed_in_page.find_element("#submit").click()
        signed_in_page.wait_for_text("#verdict", "Rejected")

    signed_in_page.find_element("#submit").click()

    signed_in_page.wait_for_text("#error", "Too many rejections for this speaker; retry after")
    assert not signed_in_page.get_visible_texts("#result")


@pytest.mark.parametrize("function_name", ["showVerification", "showIdentification"])
def test_result_card_shows_unknown_reason(signed_in_page, function_name):
    result = {
        "accepted": False,
        "speaker": None,
        "candidates": [{"speaker": "John", "llr": 9.0}],
        "llr": 9.0,
        "threshold": 2.3,
        "reason": "spoof",
    }
    script = """const [functionName, result] = arguments;
        return import(new URL("static/results.js", location))
          .then((results) => results[functionName](result, { name: "John" }));"""

    signed_in_page.run_script(script, function_name, result)

    assert signed_in_page.get_visible_texts("#words") == ["This recording failed a check: spoof."]
    assert signed_in_page.get_visible_texts("#gauge svg") == []


def test_failed_recording_shows_cause(https_page):
    https_page.click_button("Enrol")
    https_page.fill_input("#name", "John")

    https_page.click_button("Record")

    if https_page.name == "firefox":  # Firefox denies access to the microphone
        https_page.wait_for_text("#error", "may not use the microphone")
    else:
        https_page.wait_for_text("#heard", "of 10 s")
        https_page.click_button("Stop")
        https_page.wait_for_text("#error", "too little speech")


def test_microphone_enrolls_then_verifies_speaker(https_page):
    https_page.click_button("Enrol")
    https_page.fill_input("#name", "John")
    https_page.mock_microphone(encode_audio(np.r_[read_samples(JOHN_1), read_samples(JOHN_2)]))

    https_page.click_button("Record")

    https_page.wait_until(lambda: https_page.find_element("#enough").get_property("value") > 0.4)
    check_layout(https_page, "enrolling")
    https_page.wait_for_text("#verdict", "Enrolled John")

    https_page.click_button("Verify")
    https_page.mock_microphone(encode_audio(read_samples(JOHN_3)))
    https_page.click_button("Record")

    https_page.wait_for_text("#moving", "llr")
    https_page.wait_for_text("#verdict", "Accepted")
    check_layout(https_page, "accepted")


def test_sign_out_closes_microphone_and_clears_name(https_page, verifier):
    verifier.enroll("John", JOHN_1)
    submit_files(https_page, "John", JOHN_3)
    https_page.wait_for_text("#verdict", "Accepted")
    https_page.mock_microphone(encode_audio(np.zeros(10 * SAMPLE_RATE)))
    https_page.click_button("Record")
    https_page.wait_for_text("#live")

    https_page.click_button("Forget key")

    https_page.wait_for_text("#unlock")
    assert https_page.run_script("return sessionStorage.getItem('microphone')") == "off"
    assert "John" not in https_page.run_script("return document.body.textContent")
    assert https_page.find_element("#name").get_property("value") == ""


def test_unreachable_service_shows_error(page, server):
    port = find_free_port()
    with run_nginx(server, port, use_tls=True):
        sign_in(page, f"https://127.0.0.1:{port}/")

    submit_files(page, "John", JOHN_3)

    page.wait_for_text("#error", "does not answer")


def test_channel_picker_plays_and_selects_channel(signed_in_page, verifier, tmp_path):
    verifier.enroll("John", JOHN_1)
    cori_samples = read_samples(CORI)
    john_samples = read_samples(JOHN_2)
    stereo_samples = np.zeros((len(cori_samples) + len(john_samples), 2))
    stereo_samples[: len(cori_samples), 0] = cori_samples
    stereo_samples[len(cori_samples) :, 1] = john_samples
    call_path = write_file(tmp_path / "call.wav", encode_audio(stereo_samples))
    submit_files(signed_in_page, "John", call_path)

    signed_in_page.click_button("Hear channel 2")

    signed_in_page.wait_for_text("[aria-pressed=true]", "channel 2")
    check_layout(signed_in_page, "channels")

    signed_in_page.click_button("Use channel 2")

    signed_in_page.wait_for_text("#verdict", "Accepted")


def test_timeline_enrolls_voice_from_conversation(signed_in_page, verifier, tmp_path):
    verifier.enroll("John", JOHN_1)
    turn_paths = LINDA_1, JOHN_2, CORI, JOHN_3, LINDA_2
    samples = np.concatenate([read_samples(path) for path in turn_paths])
    meeting_path = write_file(tmp_path / "meeting.wav", encode_audio(samples))
    signed_in_page.click_button("Enrol")

    submit_files(signed_in_page, "Linda", meeting_path)

    signed_in_page.wait_for_text("#about", "3 voices")
    assert signed_in_page.get_visible_texts("#lanes b") == ["unknown-1", "John", "unknown-2"]

    signed_in_page.find_element(".lane button").click()

    signed_in_page.wait_for_text(".lane [aria-pressed=true]")
    check_layout(signed_in_page, "timeline")

    signed_in_page.find_element("#lanes form button").click()

    signed_in_page.wait_for_text("#about", "Enrolled Linda")
    assert signed_in_page.get_visible_texts("#lanes b") == ["Linda", "John", "unknown-1"]


def test_double_click_on_undo_removes_single_recording(store_page, verifier):
    select_speaker(store_page, "John")
    store_page.wait_for_text("#entries", "llr")
    check_layout(store_page, "store")
    undo_button = store_page.wait_for_button("Undo")

    ActionChains(store_page.driver).click(undo_button).pause(0.25).click().perform()

    store_page.wait_for_text("#facts", "1 recording taken out")
    store_page.wait_for_text("#events", "undo")
    assert len(verifier.history("John")) == 2


def test_rename_updates_store_and_audit_log(store_page, verifier):
    select_speaker(store_page, "John")
    store_page.wait_for_text("#whose", "John")

    store_page.fill_input("#new-name", "Johnny" + Keys.ENTER)

    store_page.wait_for_text("#events tr:first-child", "rename")
    assert len(verifier.history("Johnny")) == 3


def test_selecting_deleted_speaker_refreshes_list(store_page, verifier):
    verifier.delete("Cori")

    select_speaker(store_page, "Cori")

    store_page.wait_for_text("#error", "no longer")
    assert len(store_page.get_visible_texts("#speakers button")) == 2


def test_store_screen_reports_duplicate_speakers(store_page, store):
    insert_synthetic_speakers(store, "Linda", random_speaker_count=59)

    store_page.click_button("Store")

    store_page.wait_for_text("#findings", "probably one person")


def test_speaker_list_paginates_and_searches(store_page, store):
    insert_synthetic_speakers(store, "Linda", random_speaker_count=59)
    store_page.click_button("Store")

    store_page.click_button("Show more")

    wait_for_speaker_count(store_page, 63)

    store_page.fill_input("#search", "y 59")

    wait_for_speaker_count(store_page, 1)


def test_static_files_reference_no_other_host():
    for path in (REPOSITORY_ROOT / "src/earmark/server/static").iterdir():
        content = path.read_text().replace("http://www.w3.org/2000/svg", "")  # an XML namespace

        assert "://" not in content, path.name
