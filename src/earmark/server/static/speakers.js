// The speaker list and the speaker details of the store screen.
import { getSpeakerPath, sendRequest, validateSpeakerName } from "./api.js";
import { createHistoryChart } from "./charts.js";
import { RequestTracker, createElement, createHandler, getElement, showError } from "./dom.js";
import { formatCount, formatDateTime, formatOrigin, joinNonEmpty } from "./format.js";

const PAGE_SIZE = 50;

const listRequests = new RequestTracker();
const detailRequests = new RequestTracker();
let selectedSpeaker = null; // the response to GET /v1/speakers/{name}
let nextPageCursor = null;

function notifyStoreChanged() {
  dispatchEvent(new Event("storechange"));
}

// Like `createHandler`, but a 404 reloads the list, because another client has changed the store.
function createSpeakerHandler(callback) {
  return createHandler(async (event) => {
    try {
      await callback(event);
    } catch (error) {
      if (error.status !== 404) throw error;
      await refreshSpeakers();
      throw new Error("That is no longer in the store. The list is now up to date.", {
        cause: error,
      });
    }
  });
}

export function createSelectionHandler(name) {
  return createSpeakerHandler(async () => {
    await loadSpeakerDetails(name);
    getElement("history").scrollIntoView({ block: "nearest" });
  });
}

function highlightSelection() {
  for (const button of getElement("speakers").querySelectorAll("button")) {
    button.ariaCurrent = button.value === selectedSpeaker?.speaker;
  }
}

function clearSelection() {
  selectedSpeaker = null;
  getElement("history").hidden = true;
}

function createSpeakerItem({ speaker: name, recordings: recordingCount, group }) {
  const caption = createElement(
    "small",
    {},
    joinNonEmpty([group, formatCount(recordingCount, "recording")], " · "),
  );
  const button = createElement(
    "button",
    { value: name, onclick: createSelectionHandler(name) },
    name,
    caption,
  );
  return createElement("li", {}, button);
}

// Appends the page that follows the name `cursor`, or replaces the list with the first page.
async function loadSpeakerPage(cursor) {
  const isLatest = listRequests.startRequest();
  const query = {
    search: getElement("search").value.trim(),
    group: getElement("groups").value,
    limit: PAGE_SIZE + 1, // the extra row shows whether there is a next page
    after: cursor,
  };
  const speakers = await sendRequest("GET", "speakers", { query });
  if (!isLatest()) return;

  const speakerList = getElement("speakers");
  const items = speakers.slice(0, PAGE_SIZE).map(createSpeakerItem);
  if (cursor) {
    speakerList.append(...items);
    items[0]?.firstChild.focus();
  } else {
    speakerList.replaceChildren(...items);
  }
  nextPageCursor = speakers[PAGE_SIZE - 1]?.speaker;
  getElement("more").hidden = speakers.length <= PAGE_SIZE;
  getElement("nobody").hidden = speakerList.childElementCount > 0;
  getElement("nobody").textContent =
    query.search || query.group ? "Nobody matches." : "Nobody is enrolled yet.";
  highlightSelection();
}

async function removeRecording(name, recordingId) {
  const query = { recording: recordingId };
  const { removed } = await sendRequest("POST", `${getSpeakerPath(name)}/undo`, { query });
  await refreshSpeakers(`${formatCount(removed.length, "recording")} taken out.`);
  getElement("whose").focus();
  notifyStoreChanged();
}

function createHistoryItem(name, entry, isRemovable) {
  const details = [
    entry.supervised ? "Enrolled" : "Self-learnt",
    formatDateTime(entry.added),
    `${Math.round(entry.speech_seconds)} s`,
    entry.llr === null ? "" : `llr ${entry.llr.toFixed(1)}`,
  ];
  const description = createElement(
    "div",
    {},
    `${formatOrigin(entry.origin)} `,
    createElement("small", {}, `no. ${entry.id}`),
    createElement("small", { className: "entry-details" }, joinNonEmpty(details, " · ")),
  );
  const undoButton = createElement(
    "button",
    { className: "text-button", hidden: !isRemovable },
    "Undo",
  );
  undoButton.onclick = createSpeakerHandler(() => removeRecording(name, entry.id));
  return createElement("li", {}, description, undoButton);
}

async function loadSpeakerDetails(name, statusMessage = "") {
  const isLatest = detailRequests.startRequest();
  const speaker = await sendRequest("GET", getSpeakerPath(name));
  if (!isLatest()) return;

  selectedSpeaker = speaker;
  const { history, threshold, group, metadata, expires } = speaker;
  const sentences = [
    statusMessage,
    expires && `Expires ${formatDateTime(expires)}.`,
    ...Object.entries(metadata).map(([key, value]) => `${key}: ${value}.`),
  ];
  // A voiceprint must keep at least one supervised recording.
  const supervisedCount = history.filter((entry) => entry.supervised).length;
  const items = history.map((entry) =>
    createHistoryItem(name, entry, supervisedCount > 1 || !entry.supervised),
  );
  getElement("whose").textContent = name;
  getElement("new-name").value = name;
  getElement("group").value = group ?? "";
  getElement("facts").textContent = joinNonEmpty(sentences, " ");
  getElement("plot").replaceChildren(createHistoryChart(history, threshold));
  getElement("entries").replaceChildren(...items.toReversed());
  getElement("history").hidden = false;
  highlightSelection();
}

async function reloadSelectedSpeaker(statusMessage) {
  if (!selectedSpeaker) return;
  try {
    await loadSpeakerDetails(selectedSpeaker.speaker, statusMessage);
  } catch (error) {
    if (error.status !== 404) throw error;
    clearSelection();
  }
}

export async function refreshSpeakers(statusMessage) {
  await Promise.all([loadSpeakerPage(), reloadSelectedSpeaker(statusMessage)]);
}

async function saveSelectedSpeaker() {
  const { speaker: oldName, group: oldGroup } = selectedSpeaker;
  const newName = validateSpeakerName(getElement("new-name").value.trim());
  const newGroup = getElement("group").value.trim();
  if (newGroup !== (oldGroup ?? "")) {
    await sendRequest("PATCH", getSpeakerPath(oldName), { json: { group: newGroup } });
  }
  if (newName !== oldName) {
    selectedSpeaker = await sendRequest("POST", `${getSpeakerPath(oldName)}/rename`, {
      query: { to: newName },
    });
  }
  await refreshSpeakers("Saved.");
  notifyStoreChanged();
}

async function deleteSelectedSpeaker() {
  const name = selectedSpeaker.speaker;
  if (!confirm(`Delete ${name} and all their data? This cannot be undone.`)) return;
  await sendRequest("DELETE", getSpeakerPath(name));
  clearSelection();
  await refreshSpeakers();
  getElement("everyone").focus();
  notifyStoreChanged();
}

function applyFilters() {
  loadSpeakerPage().catch((error) => showError(error.message));
}

getElement("search").oninput = applyFilters;
getElement("groups").onchange = applyFilters;
getElement("more").onclick = createHandler(() => loadSpeakerPage(nextPageCursor));
getElement("particulars").onsubmit = createSpeakerHandler(saveSelectedSpeaker);
getElement("delete").onclick = createSpeakerHandler(deleteSelectedSpeaker);
