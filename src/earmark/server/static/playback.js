// Playback of a file's segments and channels.
import { createElement, createHandler } from "./dom.js";

const DECODE_SAMPLE_RATE = 16000; // low, to limit the memory that an hour of audio takes

const decodedAudioByFile = new WeakMap();
let audioContext = null;
let sourceNode = null;

// Returns a promise of the file's AudioBuffer, or of null if the browser cannot decode it.
function decodeFile(file) {
  if (!decodedAudioByFile.has(file)) {
    const decoder = new OfflineAudioContext(1, 1, DECODE_SAMPLE_RATE);
    const decodedAudio = file
      .arrayBuffer()
      .then((content) => decoder.decodeAudioData(content))
      .catch(() => null);
    decodedAudioByFile.set(file, decodedAudio);
  }
  return decodedAudioByFile.get(file);
}

export function stopPlayback() {
  sourceNode?.stop();
}

// Plays `start` to `end` (seconds) of a 1-based channel, or stops if `button` is already playing.
export async function togglePlayback(button, file, { channel = 1, start = 0, end = Infinity }) {
  const wasPlaying = button.ariaPressed === "true";
  stopPlayback();
  if (wasPlaying) return;

  const audio = await decodeFile(file);
  if (!audio || channel > audio.numberOfChannels) {
    throw new Error("This browser cannot play that part of this file.");
  }
  const { sampleRate } = audio;
  const samples = audio.getChannelData(channel - 1).subarray(start * sampleRate, end * sampleRate);
  const buffer = new AudioBuffer({ length: samples.length || 1, sampleRate });
  buffer.copyToChannel(samples, 0);

  stopPlayback(); // another playback may have started during decoding
  audioContext ??= new AudioContext();
  sourceNode = new AudioBufferSourceNode(audioContext, { buffer });
  sourceNode.onended = () => (button.ariaPressed = "false");
  sourceNode.connect(audioContext.destination);
  sourceNode.start();
  button.ariaPressed = "true";
}

function createChannelRow(file, channel, onSelect) {
  const playButton = createElement("button", { type: "button" }, `Hear channel ${channel}`);
  playButton.onclick = createHandler(() => togglePlayback(playButton, file, { channel }));
  const selectButton = createElement("button", { type: "button" }, `Use channel ${channel}`);
  selectButton.onclick = () => {
    stopPlayback();
    onSelect(channel);
  };
  return createElement("div", { className: "row" }, playButton, selectButton);
}

// Fills `container` with buttons to play and to select each channel of `file`.
export async function showChannelPicker(container, file, onSelect) {
  const audio = await decodeFile(file);
  const channelCount = Math.max(audio?.numberOfChannels ?? 0, 2);
  const hint = createElement("p", { className: "hint" }, "Each channel holds a different speaker.");
  const rows = Array.from({ length: channelCount }, (_, index) =>
    createChannelRow(file, index + 1, onSelect),
  );
  container.replaceChildren(hint, ...rows);
  container.hidden = false;
}
