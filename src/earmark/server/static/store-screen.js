// The screen that shows the store's health, speakers and audit log.
import { sendRequest } from "./api.js";
import { createLlrHistogram } from "./charts.js";
import { RequestTracker, createElement, createHandler, getElement, showError } from "./dom.js";
import { formatCount, formatDateTime, formatOrigin, formatPercent } from "./format.js";
import { createSelectionHandler, refreshSpeakers } from "./speakers.js";

const AUDIT_PAGE_SIZE = 20;
const MAX_FINDINGS_PER_CATEGORY = 5;

const healthRequests = new RequestTracker();
let oldestEventId = null;

function createSpeakerLink(name) {
  return createElement(
    "button",
    { className: "link", onclick: createSelectionHandler(name) },
    name,
  );
}

function createFindingItems({
  one_person: duplicatePairs,
  misfits: outliers,
  thin: shortSpeechNames,
}) {
  const createItem = (...children) => createElement("li", {}, ...children);
  const categories = [
    duplicatePairs.map(({ first, second }) =>
      createItem(
        createSpeakerLink(first),
        " and ",
        createSpeakerLink(second),
        " are probably one person.",
      ),
    ),
    outliers.map(({ origin, recording, speaker }) =>
      createItem(
        `${formatOrigin(origin)} (no. ${recording}) does not sound like the rest of `,
        createSpeakerLink(speaker),
        ".",
      ),
    ),
    shortSpeechNames.map((name) => createItem(createSpeakerLink(name), " has too little speech.")),
  ];
  return categories.flatMap((items) =>
    items.length > MAX_FINDINGS_PER_CATEGORY
      ? [...items.slice(0, MAX_FINDINGS_PER_CATEGORY), createItem("There are more like that.")]
      : items,
  );
}

function describeStore({ speakers: speakerCount, model, move: migration }) {
  const migrationText = migration
    ? ` ${migration.moved} of them have moved to ${migration.model}.`
    : "";
  return `${formatCount(speakerCount, "speaker")}, with the ${model} model.${migrationText}`;
}

function formatRateWithInterval({ rate, low, high }) {
  return `${formatPercent(rate)} (${formatPercent(low)} to ${formatPercent(high)})`;
}

function describeErrorRates({ false_accepts: falseAcceptRate, false_rejects: falseRejectRate }) {
  const falseAcceptText = falseAcceptRate
    ? `Tried on each other, ${formatRateWithInterval(falseAcceptRate)} of impostors get in.`
    : "With three speakers, it can measure how many impostors get in.";
  const falseRejectText = falseRejectRate
    ? `Of their own recordings, ${formatRateWithInterval(falseRejectRate)} are rejected.`
    : "";
  return `${falseAcceptText} ${falseRejectText}`;
}

function showGroupOptions(speakerCountByGroup) {
  const selectedGroup = getElement("groups").value;
  const options = Object.entries(speakerCountByGroup).map(
    ([group, speakerCount]) =>
      new Option(`${group} (${speakerCount})`, group, false, group === selectedGroup),
  );
  getElement("groups").replaceChildren(new Option("All groups", ""), ...options);
}

async function loadHealth() {
  const isLatest = healthRequests.startRequest();
  getElement("summary").textContent ||= "Examining the store...";
  const health = await sendRequest("GET", "store/health");
  if (!isLatest()) return;

  getElement("summary").textContent = describeStore(health);
  getElement("rates").textContent = describeErrorRates(health);
  getElement("findings").replaceChildren(...createFindingItems(health));
  getElement("trials").replaceChildren(createLlrHistogram(health.histogram, health.threshold));
  showGroupOptions(health.groups);
}

function createAuditRow({ time, action, speaker, outcome, llr, key, reference }) {
  const values = [formatDateTime(time), action, speaker, outcome, llr?.toFixed(1), key, reference];
  return createElement("tr", {}, ...values.map((value) => createElement("td", {}, value ?? "")));
}

// Appends the page that precedes `beforeEventId`, or replaces the table with the latest page.
async function loadAuditPage(beforeEventId) {
  const query = { before: beforeEventId, limit: AUDIT_PAGE_SIZE };
  const events = await sendRequest("GET", "audit", { query });
  const rows = events.map(createAuditRow);
  if (beforeEventId) getElement("events").append(...rows);
  else getElement("events").replaceChildren(...rows);
  oldestEventId = events.at(-1)?.id;
  getElement("earlier").hidden = events.length < AUDIT_PAGE_SIZE;
}

function showFirstError(...promises) {
  Promise.all(promises).catch((error) => showError(error.message));
}

export function openScreen() {
  showFirstError(refreshSpeakers(), loadHealth(), loadAuditPage());
}

export function closeScreen() {}

export function handleFiles() {
  showError("To use a recording, drop it on Recognise or on Who spoke when.");
}

addEventListener("storechange", () => showFirstError(loadHealth(), loadAuditPage()));
getElement("earlier").onclick = createHandler(() => loadAuditPage(oldestEventId));
showGroupOptions({});
