// The entry point: API key handling and navigation between screens.
// A screen module exports `openScreen(keyInfo)`, `closeScreen()` and `handleFiles(files)`.
import { clearApiKey, getApiKey, sendRequest, setApiKey } from "./api.js";
import { createHandler, getElement, showError } from "./dom.js";
import { INVALID_KEY_MESSAGE } from "./messages.js";
import * as recognitionScreen from "./recognition-screen.js";
import * as storeScreen from "./store-screen.js";
import * as timelineScreen from "./timeline-screen.js";

// By the id of each screen's element.
const SCREENS = { recognise: recognitionScreen, timeline: timelineScreen, store: storeScreen };
const SIGN_OUT_MESSAGE_STORAGE_KEY = "earmark notice";
const PRINTABLE_ASCII_PATTERN = /^[ -~]+$/;

const tabBar = document.querySelector("nav");
let keyInfo = null; // the response to GET /v1/key; null until signed in
let activeScreen = null;

function showScreen(screenId) {
  activeScreen?.closeScreen();
  activeScreen = SCREENS[screenId];
  showError(null);
  for (const tab of tabBar.children) {
    const isActive = tab.dataset.screen === screenId;
    tab.ariaCurrent = isActive;
    getElement(tab.dataset.screen).hidden = !isActive;
  }
  activeScreen.openScreen(keyInfo);
}

function showSignInForm() {
  getElement("unlock").hidden = false;
  getElement("key").focus();
  showError(sessionStorage.getItem(SIGN_OUT_MESSAGE_STORAGE_KEY));
  sessionStorage.removeItem(SIGN_OUT_MESSAGE_STORAGE_KEY);
}

async function signIn() {
  try {
    keyInfo = await sendRequest("GET", "key");
  } finally {
    getElement("unlock").hidden = Boolean(keyInfo);
  }
  getElement("lock").hidden = false;
  tabBar.hidden = keyInfo.verify_only;
  showScreen("recognise");
  getElement("name").focus();
}

// Reloads the page, so that no name, result, file or microphone stream outlives the user's session.
function signOut(message = "") {
  clearApiKey();
  if (!keyInfo) return;
  activeScreen.closeScreen();
  sessionStorage.setItem(SIGN_OUT_MESSAGE_STORAGE_KEY, message);
  document.body.hidden = true;
  location.replace(location.pathname);
}

function submitApiKey() {
  const apiKey = getElement("key").value.trim();
  getElement("key").value = "";
  // Other characters are not valid in the Authorization header.
  if (!PRINTABLE_ASCII_PATTERN.test(apiKey)) throw new Error(INVALID_KEY_MESSAGE);
  setApiKey(apiKey);
  return signIn();
}

function handleDragEvent(event) {
  event.preventDefault();
  document.body.classList.toggle("drag-over", event.type === "dragover");
  if (event.type === "drop" && event.dataTransfer.files.length) {
    activeScreen?.handleFiles([...event.dataTransfer.files]);
  }
}

getElement("unlock").onsubmit = createHandler(submitApiKey);
getElement("lock").onclick = () => signOut();
for (const tab of tabBar.children) tab.onclick = () => showScreen(tab.dataset.screen);
for (const eventType of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(eventType, handleDragEvent);
}
addEventListener("unauthorized", ({ detail: message }) => signOut(message));
addEventListener("multiplevoices", ({ detail: recording }) => {
  showScreen("timeline");
  const prompt = `Several people speak, so choose which is ${recording.name}.`;
  timelineScreen.showDiarization(recording, prompt);
});

if (getApiKey()) createHandler(signIn)();
else showSignInForm();
