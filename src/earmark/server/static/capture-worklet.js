// An audio worklet that posts the microphone's samples to the main thread in fixed-size buffers.

const BUFFER_LENGTH = 4096;

class CaptureProcessor extends AudioWorkletProcessor {
  #buffer = new Float32Array(BUFFER_LENGTH);
  #sampleCount = 0;

  process(inputs) {
    const samples = inputs[0][0] ?? []; // a disconnected input has no channels
    for (const sample of samples) {
      this.#buffer[this.#sampleCount++] = sample;
      if (this.#sampleCount === BUFFER_LENGTH) {
        this.port.postMessage(this.#buffer);
        this.#sampleCount = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", CaptureProcessor);
