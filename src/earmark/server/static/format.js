// Formats values for display.

export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatDateTime(isoTime) {
  return new Date(isoTime).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}

// Returns m:ss.
export function formatTimestamp(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

export function formatPercent(fraction) {
  return `${Number((100 * fraction).toPrecision(2))}%`;
}

export function formatOrigin(origin) {
  return origin === "live audio" ? "Microphone or call" : origin.replace(/^upload:/, "");
}

// Turns an error or warning of the service into a sentence, without origin prefixes or backticks.
export function formatSentence(message) {
  const text = message
    .replaceAll("upload:", "")
    .replace(/^live audio: /, "")
    .replaceAll("`", "");
  const startsWithFileName = /^[^ ]*[.:]/.test(text);
  return startsWithFileName ? `${text}.` : `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

export function joinNonEmpty(texts, separator) {
  return texts.filter(Boolean).join(separator);
}
