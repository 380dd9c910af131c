// The screen for verification, identification and enrollment, from files or the microphone.
import { getSpeakerPath, sendRequest, validateSpeakerName } from "./api.js";
import {
  RequestTracker,
  addFileListener,
  createElement,
  createHandler,
  getElement,
  isRepeatedClick,
  showError,
} from "./dom.js";
import { showChannelPicker } from "./playback.js";
import {
  hideResult,
  showEnrollment,
  showEnrollmentMismatch,
  showIdentification,
  showVerification,
} from "./results.js";
import { isStreaming, stopStreaming, streamMicrophone } from "./streaming.js";

// By the last segment of each mode's API path.
const MODES = {
  verify: { label: "Verify", showResult: showVerification },
  identify: { label: "Identify", showResult: showIdentification },
  enroll: { label: "Enrol", showResult: showEnrollment },
};
const INPUT_HINT = "Speak as you usually do: it stops when it has enough. Or drop a file here.";
const MAX_SUGGESTION_COUNT = 20;

const recognitionRequests = new RequestTracker();
const suggestionRequests = new RequestTracker();
let selectedFiles = [];
let selectedChannel = null;
let isVerifyOnly = false;

const getMode = () => getElement("ask").elements.mode.value;
const getEnteredName = () => getElement("name").value.trim();

// Updates the form, and discards the shown or pending result, which belongs to another input.
// Returns a function that tells whether the input is still unchanged.
function resetResult() {
  const mode = getMode();
  hideResult();
  getElement("naming").hidden = mode === "identify";
  getElement("adapting").hidden = mode !== "verify" || isVerifyOnly;
  getElement("submit").textContent = MODES[mode].label;
  getElement("submit").hidden = !selectedFiles.length;
  getElement("clip").textContent = selectedFiles.map((file) => file.name).join(", ") || INPUT_HINT;
  showError(null);
  return recognitionRequests.startRequest();
}

function requireSpeakerName() {
  const name = getEnteredName();
  if (!name) getElement("name").focus();
  return validateSpeakerName(name);
}

function uploadFiles(mode, { name, adapt, force }) {
  if (selectedFiles.length > 1 && mode !== "enroll") {
    throw new Error(
      `${MODES[mode].label} takes one file, and ${selectedFiles.length} are chosen. Choose one.`,
    );
  }
  const path = mode === "identify" ? mode : `${getSpeakerPath(name)}/${mode}`;
  const query = { channel: selectedChannel, adapt, force };
  return sendRequest("POST", path, { files: selectedFiles, query });
}

// Offers the user a way to resolve `error` if there is one, and rethrows it otherwise.
async function handleRecognitionError(error, name) {
  const [file] = selectedFiles;
  if (error.code === "mismatch") {
    showEnrollmentMismatch(name);
  } else if (error.code === "voices" && selectedFiles.length === 1) {
    const recording = { file, name, channel: selectedChannel };
    dispatchEvent(new CustomEvent("multiplevoices", { detail: recording }));
  } else {
    if (error.code === "channel") await showChannelPicker(getElement("sides"), file, selectChannel);
    throw error;
  }
}

async function runRecognition({ force }) {
  const mode = getMode();
  const isLatest = resetResult();
  const name = mode === "identify" ? undefined : requireSpeakerName();
  const options = { name, force, adapt: mode === "verify" && getElement("adapt").checked };
  getElement("ask").ariaBusy = "true";
  try {
    const result = selectedFiles.length
      ? await uploadFiles(mode, options)
      : await streamMicrophone({ ...options, enroll: mode === "enroll" });
    if (result && isLatest()) MODES[mode].showResult(result, options);
  } catch (error) {
    if (isLatest()) await handleRecognitionError(error, name);
  } finally {
    getElement("ask").ariaBusy = "false";
  }
}

// All triggers share one handler, so that only one request runs at a time.
const handleSubmit = createHandler((event) =>
  runRecognition({ force: event?.target === getElement("force") }),
);

function selectChannel(channel) {
  selectedChannel = channel;
  handleSubmit();
}

function toggleRecording(event) {
  if (!isStreaming()) {
    handleFiles([]);
    handleSubmit(event);
  } else if (!isRepeatedClick(event)) {
    stopStreaming();
  }
}

async function loadNameSuggestions() {
  const isLatest = suggestionRequests.startRequest();
  const query = { search: getEnteredName(), limit: MAX_SUGGESTION_COUNT };
  const speakers = await sendRequest("GET", "speakers", { query }).catch(() => []);
  if (!isLatest()) return;
  const options = speakers.map(({ speaker }) => createElement("option", { value: speaker }));
  getElement("names").replaceChildren(...options);
}

export function openScreen(keyInfo) {
  isVerifyOnly = keyInfo.verify_only;
  getElement("modes").hidden = isVerifyOnly;
  resetResult();
}

export function closeScreen() {
  stopStreaming();
}

export function handleFiles(files) {
  stopStreaming();
  selectedFiles = files;
  selectedChannel = null;
  getElement("sides").hidden = true;
  resetResult();
}

getElement("ask").onsubmit = handleSubmit;
getElement("force").onclick = handleSubmit;
getElement("record").onclick = toggleRecording;
getElement("modes").onchange = () => {
  stopStreaming();
  resetResult();
};
getElement("name").oninput = () => {
  stopStreaming();
  resetResult();
  if (!isVerifyOnly) loadNameSuggestions();
};
addFileListener(getElement("file"), (files) => {
  handleFiles(files);
  const isNameMissing = getMode() !== "identify" && !getElement("name").value;
  getElement(isNameMissing ? "name" : "submit").focus();
});
