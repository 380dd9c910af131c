// The diarization screen: one lane of turns for each voice.
// A `recording` is `{ file, channel, name }`, where `name` prefills the enrollment forms.
import { getSpeakerPath, sendRequest } from "./api.js";
import {
  RequestTracker,
  addFileListener,
  createElement,
  createHandler,
  getElement,
  showError,
} from "./dom.js";
import { formatCount, formatTimestamp } from "./format.js";
import { showChannelPicker, stopPlayback, togglePlayback } from "./playback.js";

const AXIS_TICK_FRACTIONS = [0, 0.25, 0.5, 0.75, 1];
const HUE_OFFSET_DEGREES = 70;
const HUE_STEP_DEGREES = 137; // the golden angle keeps the voices' colors distinct

const diarizationRequests = new RequestTracker();

function createTurnButton({ speaker, start, end }, durationSeconds, { file, channel }) {
  const label = `${speaker}, ${formatTimestamp(start)} to ${formatTimestamp(end)}`;
  const button = createElement("button", { title: label, ariaLabel: label });
  button.style.left = `${(100 * start) / durationSeconds}%`;
  button.style.width = `${(100 * (end - start)) / durationSeconds}%`;
  button.onclick = createHandler(() =>
    togglePlayback(button, file, { channel: channel ?? 1, start, end }),
  );
  return button;
}

async function enrollVoice(recording, name, voiceNumber, isIgnored) {
  const query = { voice: voiceNumber, channel: recording.channel, group: isIgnored && "ignored" };
  try {
    return await sendRequest("POST", `${getSpeakerPath(name)}/enroll`, {
      query,
      files: [recording.file],
    });
  } catch (error) {
    if (error.code !== "mismatch") throw error;
    throw new Error("Someone who sounds different has that name. Type another.", { cause: error });
  }
}

function createEnrollmentForm(participant, recording) {
  const nameInput = createElement("input", {
    placeholder: "Name",
    ariaLabel: `Name for ${participant.speaker}`,
    maxLength: 200,
    value: recording.name ?? "",
  });
  const ignoreCheckbox = createElement("input", { type: "checkbox" });
  const form = createElement(
    "form",
    { className: "row" },
    nameInput,
    createElement("label", { className: "checkbox-label" }, ignoreCheckbox, " Agent or prompt"),
    createElement("button", {}, "Enrol"),
  );
  form.onsubmit = createHandler(async () => {
    const name = nameInput.value.trim();
    const enrollment = await enrollVoice(
      recording,
      name,
      participant.voice,
      ignoreCheckbox.checked,
    );
    await showDiarization({ ...recording, name: null }, `Enrolled ${enrollment.speaker}.`);
    getElement("about").focus();
  });
  return form;
}

function createLaneHeader(participant, recording) {
  const isEnrolled = participant.llr !== null;
  const llrText = isEnrolled ? ` · llr ${participant.llr.toFixed(1)}` : "";
  const title = createElement(
    "div",
    {},
    createElement("b", {}, participant.speaker),
    " ",
    createElement("small", {}, `${Math.round(participant.speech_seconds)} s${llrText}`),
  );
  const enrollmentForm = isEnrolled ? "" : createEnrollmentForm(participant, recording);
  return createElement("div", { className: "lane-header" }, title, enrollmentForm);
}

function showTimeline({ speakers: participants, turns }, recording) {
  const durationSeconds = Math.max(0, ...turns.map((turn) => turn.end));
  const items = participants.map((participant) => {
    const turnButtons = turns
      .filter((turn) => turn.voice === participant.voice)
      .map((turn) => createTurnButton(turn, durationSeconds, recording));
    const lane = createElement("div", { className: "lane" }, ...turnButtons);
    lane.style.setProperty("--hue", HUE_OFFSET_DEGREES + HUE_STEP_DEGREES * participant.voice);
    return createElement("li", {}, createLaneHeader(participant, recording), lane);
  });
  const tickLabels = AXIS_TICK_FRACTIONS.map((fraction) =>
    createElement("span", {}, formatTimestamp(fraction * durationSeconds)),
  );
  getElement("lanes").replaceChildren(...items);
  getElement("axis").replaceChildren(...tickLabels);
}

export async function showDiarization(recording, statusMessage = "") {
  const { file, channel } = recording;
  const isLatest = diarizationRequests.startRequest();
  stopPlayback();
  showError(null);
  getElement("lanes").replaceChildren();
  getElement("axis").replaceChildren();
  getElement("meeting-sides").hidden = true;
  getElement("about").textContent = `Listening to ${file.name}...`;
  try {
    const diarization = await sendRequest("POST", "diarize", { files: [file], query: { channel } });
    if (!isLatest()) return;
    const voicesText = formatCount(diarization.speakers.length, "voice");
    getElement("about").textContent =
      `${statusMessage} ${file.name} has ${voicesText}. Click a turn to hear it.`;
    showTimeline(diarization, recording);
  } catch (error) {
    if (!isLatest()) return;
    getElement("about").textContent = file.name;
    showError(error.message);
    if (error.code === "channel") {
      await showChannelPicker(getElement("meeting-sides"), file, (selectedChannel) =>
        showDiarization({ ...recording, channel: selectedChannel }),
      );
    }
  }
}

export function openScreen() {}

export function closeScreen() {
  stopPlayback();
}

export function handleFiles(files) {
  if (files.length > 1) {
    showError(`This screen takes one recording, and ${files.length} were dropped.`);
  } else {
    showDiarization({ file: files[0] });
  }
}

addFileListener(getElement("meeting"), handleFiles);
