// User-facing descriptions of decisions and errors.
import { formatSentence } from "./format.js";

export const INVALID_KEY_MESSAGE = "That is the wrong key, or one that has been revoked.";
export const UNREACHABLE_MESSAGE =
  "The service does not answer. Check that it is running, then try again.";

// The reasons that follow from the LLR. Every other reason names a check that failed.
const SCORE_REASONS = new Set(["match", "no match", "small store", "same words"]);
const REASON_MESSAGES = {
  replay:
    "This is a replay of a recording that is already in the voiceprint. Record something new.",
  watchlist: "A voice in this recording sounds like someone on the watchlist.",
  "speaker changed": "The first speaker was accepted, but then someone else took over.",
  "small store": "It is close, and too few speakers are enrolled to tell so close a case.",
  "same words":
    "These are much the same words as in the enrolment, which makes anyone sound alike. Say something else.",
};
const MICROPHONE_ERROR_MESSAGES = {
  NotAllowedError: "The browser may not use the microphone. Allow it beside the address",
  NotFoundError: "No microphone was found. Plug one in",
};
const DEFAULT_MICROPHONE_ERROR_MESSAGE =
  "The microphone cannot be opened. Close other programs that use it";

export const isCountermeasureReason = (reason) => !SCORE_REASONS.has(reason);

// Returns undefined for "match" and "no match", which the LLR explains.
export function describeRejectionReason(reason) {
  if (reason in REASON_MESSAGES) return REASON_MESSAGES[reason];
  return isCountermeasureReason(reason) ? `This recording failed a check: ${reason}.` : undefined;
}

export function describeLikelihoodRatio(llr, name) {
  const ratio = Math.exp(Math.abs(llr));
  if (ratio < 2) return `This recording says little either way about ${name}.`;
  const ratioText = ratio > 1000 ? "over 1,000" : `about ${Number(ratio.toPrecision(2))}`;
  const likelierSpeaker = llr > 0 ? name : "someone else";
  const otherSpeaker = llr > 0 ? "someone else" : name;
  return `This recording is ${ratioText} times as likely from ${likelierSpeaker} as from ${otherSpeaker}.`;
}

// Describes an RFC 9457 problem. An error response from a proxy has only a `status`.
export function describeApiError({ status, code, detail }) {
  if (status === 401) return INVALID_KEY_MESSAGE;
  if (code === "channel") {
    return "This file has a different speaker on each channel. Listen, and choose one.";
  }
  if (code === "voices") {
    return "More than one person speaks in this recording. Record one person alone.";
  }
  if (detail) return formatSentence(detail);
  if (status === 413) return "This file is too large for the service. Send a shorter one.";
  return UNREACHABLE_MESSAGE;
}

export function describeMicrophoneError(error) {
  const message = MICROPHONE_ERROR_MESSAGES[error.name] ?? DEFAULT_MICROPHONE_ERROR_MESSAGE;
  return `${message}, or choose a file.`;
}
