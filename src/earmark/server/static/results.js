// The result card of the recognition screen.
import { createLlrGauge } from "./charts.js";
import { getElement } from "./dom.js";
import { formatCount, formatSentence } from "./format.js";
import {
  describeLikelihoodRatio,
  describeRejectionReason,
  isCountermeasureReason,
} from "./messages.js";

function showResultCard({ className, title, sentences, gauge = "" }) {
  Object.assign(getElement("result"), { className: `card ${className}`, hidden: false });
  getElement("verdict").textContent = title;
  getElement("words").textContent = sentences.join(" ");
  getElement("gauge").replaceChildren(gauge);
}

export function hideResult() {
  getElement("result").hidden = true;
  getElement("force").hidden = true;
}

// A verify-only key receives no LLR.
const hasLlr = (decision) => "llr" in decision;

function describeSimilarity(decision, name) {
  if (hasLlr(decision)) return describeLikelihoodRatio(decision.llr, name);
  return decision.accepted
    ? `This sounds like ${name}.`
    : `This does not sound enough like ${name}.`;
}

export function showVerification(decision, { name, adapt }) {
  const { accepted, reason, llr, threshold } = decision;
  const sentences = [describeRejectionReason(reason) ?? describeSimilarity(decision, name)];
  if (reason === "no match" && llr > 0) sentences.push("That is not enough to accept.");
  if (decision.voices > 1) {
    sentences.push(`${decision.voices} people speak in it, and the closest was judged.`);
  }
  if (decision.adapted) {
    sentences.push("The voiceprint has learnt from it.");
  } else if (adapt && accepted) {
    sentences.push("It was not learnt: that takes a more convincing match.");
  }
  showResultCard({
    className: accepted ? "success" : "failure",
    title: accepted ? "Accepted" : "Rejected",
    sentences,
    gauge:
      hasLlr(decision) && !isCountermeasureReason(reason) ? createLlrGauge(llr, threshold) : "",
  });
}

export function showIdentification({ speaker, candidates, threshold, reason }) {
  const [topCandidate] = candidates;
  if (!topCandidate || isCountermeasureReason(reason)) {
    const sentence = topCandidate ? describeRejectionReason(reason) : "Nobody is enrolled yet.";
    showResultCard({ className: "failure", title: "Nobody", sentences: [sentence] });
    return;
  }
  const sentence = speaker
    ? describeLikelihoodRatio(topCandidate.llr, speaker)
    : (describeRejectionReason(reason) ??
      `The closest is ${topCandidate.speaker}, who is not close enough.`);
  showResultCard({
    className: speaker ? "success" : "failure",
    title: speaker ?? "Nobody",
    sentences: [sentence],
    gauge: createLlrGauge(topCandidate.llr, threshold),
  });
}

export function showEnrollment(enrollment) {
  const recordingsText = formatCount(enrollment.recordings, "recording");
  const speechSeconds = Math.round(enrollment.speech_seconds);
  showResultCard({
    className: enrollment.warnings.length ? "failure" : "neutral",
    title: enrollment.added ? `Enrolled ${enrollment.speaker}` : "Nothing added",
    sentences: [
      `The voiceprint has ${recordingsText} and ${speechSeconds} s of speech.`,
      ...enrollment.warnings.map(formatSentence),
    ],
  });
}

export function showEnrollmentMismatch(name) {
  showResultCard({
    className: "failure",
    title: "Nothing added",
    sentences: [`This sounds like someone other than ${name}. Check the name and the recording.`],
  });
  getElement("force").hidden = false;
}
