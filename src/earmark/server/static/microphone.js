// Microphone capture.
import { describeMicrophoneError } from "./messages.js";

// The browser's speech enhancement distorts the voice.
const AUDIO_CONSTRAINTS = {
  echoCancellation: false,
  noiseSuppression: false,
  autoGainControl: false,
};

// Calls `onSamples` with each Float32Array of mono samples, until the result is closed.
export async function openMicrophone(onSamples) {
  if (!navigator.mediaDevices) {
    throw new Error("The microphone needs HTTPS or localhost. Choose a file instead.");
  }
  const stream = await navigator.mediaDevices
    .getUserMedia({ audio: AUDIO_CONSTRAINTS })
    .catch((error) => {
      throw new Error(describeMicrophoneError(error));
    });
  const audioContext = new AudioContext();
  await audioContext.audioWorklet.addModule("static/capture-worklet.js");
  const captureNode = new AudioWorkletNode(audioContext, "capture", {
    channelCount: 1,
    channelCountMode: "explicit",
  });
  captureNode.port.onmessage = ({ data }) => onSamples(data);
  audioContext
    .createMediaStreamSource(stream)
    .connect(captureNode)
    .connect(audioContext.destination);

  return {
    sampleRate: audioContext.sampleRate,
    close() {
      if (!captureNode.port.onmessage) return; // already closed
      captureNode.port.onmessage = null;
      for (const track of stream.getTracks()) track.stop();
      audioContext.close();
    },
  };
}
