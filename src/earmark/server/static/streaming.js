// Streams the microphone to the service, and shows the call's status while it lasts.
import { openStreamingCall } from "./api.js";
import { createLlrGauge } from "./charts.js";
import { getElement } from "./dom.js";
import { openMicrophone } from "./microphone.js";

const MIN_ENROLLMENT_SPEECH_SECONDS = 3;
const MIN_ADAPTATION_SPEECH_SECONDS = 8;
const DECISION_SPEECH_SECONDS_BY_STATUS = { accepted: 2.5, rejected: 5 };
const MAX_CALL_SECONDS = 90;
const STATUS_LABELS = {
  undecided: "Listening",
  accepted: "Sounds right",
  rejected: "Does not sound right",
};
const STATUS_CLASS_NAMES = { undecided: "neutral", accepted: "success", rejected: "failure" };

let stopActiveCall = null; // set only during a call

export const isStreaming = () => stopActiveCall !== null;

export function stopStreaming() {
  stopActiveCall?.();
}

function showUpdate(update) {
  const {
    speaker,
    llr,
    threshold,
    speech_seconds: speechSeconds,
    needed_seconds: requiredSeconds,
  } = update;
  const status = update.status ?? "undecided"; // enrollment updates have none
  const requirementText = requiredSeconds ? `, of ${requiredSeconds} s` : "";
  getElement("status").textContent = speaker ? `Sounds like ${speaker}` : STATUS_LABELS[status];
  getElement("live").className = `card ${STATUS_CLASS_NAMES[status]}`;
  getElement("heard").textContent = `${speechSeconds.toFixed(1)} s of speech${requirementText}`;
  getElement("enough").value = requiredSeconds ? speechSeconds / requiredSeconds : 0;
  getElement("moving").replaceChildren(
    typeof llr === "number" ? createLlrGauge(llr, threshold) : "",
  );
}

function showInputLevel(samples) {
  const meanPower = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
  getElement("level").value = 10 * Math.log10(meanPower + 1e-9);
}

function showRecordingState(isRecording) {
  getElement("live").hidden = !isRecording;
  getElement("record").textContent = isRecording ? "Stop" : "Record";
  getElement("record").classList.toggle("recording", isRecording);
}

function isCallComplete(update, shouldAdapt) {
  const requiredSpeechSeconds =
    shouldAdapt && update.status === "accepted"
      ? MIN_ADAPTATION_SPEECH_SECONDS
      : (DECISION_SPEECH_SECONDS_BY_STATUS[update.status] ?? Infinity);
  return (
    update.enough ||
    update.speech_seconds >= requiredSpeechSeconds ||
    update.seconds >= MAX_CALL_SECONDS
  );
}

// Returns the call's result, or null if it was stopped before the service was ready.
export async function streamMicrophone(options) {
  let isReady = false; // whether the service accepts audio
  let isEnrollmentTooShort = options.enroll;
  let call = null;
  const microphone = await openMicrophone((samples) => {
    showInputLevel(samples);
    if (isReady) call.sendSamples(samples);
  });

  function stopCall() {
    microphone.close();
    if (isReady && !isEnrollmentTooShort) call.finish();
    else call.abort();
    isReady = false;
  }

  function handleMessage(message) {
    if (message.event === "ready") {
      isReady = true;
    } else if (isReady) {
      showUpdate(message);
      isEnrollmentTooShort &&= message.speech_seconds < MIN_ENROLLMENT_SPEECH_SECONDS;
      if (isCallComplete(message, options.adapt)) stopCall();
    }
  }

  call = openStreamingCall(
    { ...options, encoding: "float32", rate: microphone.sampleRate },
    handleMessage,
  );
  stopActiveCall = stopCall;
  showUpdate({ speech_seconds: 0 });
  getElement("enough").hidden = !options.enroll;
  showRecordingState(true);
  try {
    const result = await call.result;
    if (!result && isEnrollmentTooShort) {
      throw new Error(
        "That was too little speech, so nobody was enrolled. Speak until the bar is full.",
      );
    }
    return result;
  } finally {
    microphone.close();
    stopActiveCall = null;
    showRecordingState(false);
  }
}
