"""Drive headless Chromium and Firefox, each with an empty profile."""

import base64
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from support.servers import wait_until

# Replaces getUserMedia with a stream that plays the base64-encoded audio file in arguments[0], and
# records in sessionStorage whether the stream is open.
_MOCK_MICROPHONE_SCRIPT = """
const content = Uint8Array.from(atob(arguments[0]), (character) => character.charCodeAt(0));
navigator.mediaDevices.getUserMedia = async () => {
  const audioContext = new AudioContext();
  const destination = audioContext.createMediaStreamDestination();
  const buffer = await audioContext.decodeAudioData(content.slice().buffer);
  const sourceNode = new AudioBufferSourceNode(audioContext, { buffer });
  sourceNode.connect(destination);
  sourceNode.start();
  const [track] = destination.stream.getTracks();
  const stopTrack = track.stop.bind(track);
  sessionStorage.setItem("microphone", "on");
  track.stop = () => {
    sessionStorage.setItem("microphone", "off");
    stopTrack();
  };
  return destination.stream;
};"""
_VISIBLE_TEXTS_SCRIPT = """
return [...document.querySelectorAll(arguments[0])]
  .filter((element) => element.checkVisibility())
  .map((element) => element.innerText);"""
_FIRST_VISIBLE_SCRIPT = "return arguments[0].find((element) => element.checkVisibility());"
# Chromium logs every failed request. The tests cause these failures deliberately.
_EXPECTED_API_FAILURES = (
    "status of 401",
    "status of 404",
    "status of 422",
    "status of 429",
    "_REFUSED",
)


class Browser:
    """A browser session, which records JavaScript errors and console messages.

    Args:
        name: "chromium" or "firefox". Firefox denies access to the microphone.
        microphone_path: The WAV file that Chromium's fake microphone plays.
    """

    def __init__(self, name, microphone_path):
        os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
        self.name = name
        self.driver = _start_firefox() if name == "firefox" else _start_chromium(microphone_path)
        self._console_entries = []
        self.driver.script.add_javascript_error_handler(self._console_entries.append)
        self.driver.script.add_console_message_handler(self._console_entries.append)
        self.driver.set_window_size(1100, 800)

    def close(self):
        self.driver.quit()

    def pop_console_errors(self):
        """Return the errors and console messages since the last call, except expected failures."""
        log_entries = self.driver.get_log("browser") if self.name == "chromium" else []
        errors = self._console_entries + [
            entry for entry in log_entries if not _is_expected_api_failure(entry["message"])
        ]
        self._console_entries.clear()
        return errors

    def run_script(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find_element(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def get_visible_texts(self, selector):
        return self.run_script(_VISIBLE_TEXTS_SCRIPT, selector)

    def wait_until(self, get_result):
        """Return the first true value of `get_result`, or fail with the page's visible text."""
        try:
            return wait_until(get_result)
        except TimeoutError:
            pytest.fail(f"timed out; the page shows {self.get_visible_texts('body')}")

    def wait_for_text(self, selector, expected_text=""):
        """Wait until a visible element that matches `selector` contains `expected_text`."""
        self.wait_until(
            lambda: any(expected_text in text for text in self.get_visible_texts(selector))
        )

    def wait_for_button(self, label):
        """Return the visible button or label element whose text is `label`."""
        xpath = f"//*[self::button or self::label][normalize-space()='{label}']"
        return self.wait_until(
            lambda: self.run_script(
                _FIRST_VISIBLE_SCRIPT, self.driver.find_elements(By.XPATH, xpath)
            )
        )

    def click_button(self, label):
        self.wait_for_button(label).click()

    def fill_input(self, selector, text):
        self.find_element(selector).clear()
        self.find_element(selector).send_keys(text)

    def select_files(self, *paths):
        self.find_element("#file").send_keys("\n".join(map(str, paths)))

    def mock_microphone(self, audio_content):
        """Make the microphone play an audio file, until the page is reloaded."""
        self.run_script(_MOCK_MICROPHONE_SCRIPT, base64.b64encode(audio_content).decode())


def _is_expected_api_failure(message):
    return "/v1/" in message and any(failure in message for failure in _EXPECTED_API_FAILURES)


def _find_program(*names):
    """Return the path of the first installed program, or skip the test."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


def _start_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = _find_program("firefox-esr", "firefox")
    options.enable_bidi = True
    options.accept_insecure_certs = True
    options.add_argument("-headless")
    options.set_preference("media.navigator.streams.fake", True)
    options.set_preference("permissions.default.microphone", 2)  # deny
    options.set_preference("media.cubeb.force_mock_context", True)  # there is no sound card
    return webdriver.Firefox(options, webdriver.FirefoxService(_find_program("geckodriver")))


def _start_chromium(microphone_path):
    options = webdriver.ChromeOptions()
    options.binary_location = _find_program("chromium", "chromium-browser")
    options.enable_bidi = True
    options.accept_insecure_certs = True
    for flag in (
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone_path}",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(_find_program("chromedriver")))
