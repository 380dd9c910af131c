// DOM helpers. Speaker names and messages are inserted only as text nodes, never as markup.

export const getElement = (id) => document.getElementById(id);

export function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

// Shows `message` in the error banner, or hides the banner if it is null or empty.
export function showError(message) {
  Object.assign(getElement("error"), { textContent: message ?? "", hidden: !message });
}

// Returns an event handler that runs `callback` and shows its error in the banner. It ignores
// events while `callback` is running. It also ignores the second click of a double click, which
// may hit an element that has replaced the target of the first.
export function createHandler(callback) {
  let isRunning = false;
  return async (event) => {
    event?.preventDefault();
    if (isRunning || isRepeatedClick(event)) return;
    isRunning = true;
    showError(null);
    try {
      await callback(event);
    } catch (error) {
      showError(error.message);
    }
    isRunning = false;
  };
}

export const isRepeatedClick = (event) => event?.detail > 1;

// Detects stale responses: starting a request supersedes all earlier ones.
export class RequestTracker {
  #latestRequestId = 0;

  // Returns a function that tells whether this request is still the latest.
  startRequest() {
    const requestId = ++this.#latestRequestId;
    return () => requestId === this.#latestRequestId;
  }
}

export function addFileListener(fileInput, onFiles) {
  fileInput.onchange = () => {
    const files = [...fileInput.files];
    fileInput.value = ""; // so that selecting the same file again fires `change`
    if (files.length) onFiles(files);
  };
}
