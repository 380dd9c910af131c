// The client of the service's HTTP and WebSocket API.
import { UNREACHABLE_MESSAGE, describeApiError } from "./messages.js";

const API_KEY_STORAGE_KEY = "earmark key";

export const getApiKey = () => sessionStorage.getItem(API_KEY_STORAGE_KEY);
export const setApiKey = (apiKey) => sessionStorage.setItem(API_KEY_STORAGE_KEY, apiKey);
export const clearApiKey = () => sessionStorage.removeItem(API_KEY_STORAGE_KEY);

class ApiError extends Error {
  constructor(problem) {
    super(describeApiError(problem));
    this.status = problem.status;
    this.code = problem.code;
  }
}

// Returns the error for an RFC 9457 problem. Status 401 also dispatches `unauthorized`.
function createApiError(problem) {
  const error = new ApiError(problem);
  if (error.status === 401) {
    dispatchEvent(new CustomEvent("unauthorized", { detail: error.message }));
  }
  return error;
}

// Rejects the names that are not a valid URL path segment, which the service would never receive.
export function validateSpeakerName(name) {
  if (!name) throw new Error("Type the speaker's name first.");
  if (/\/|^\.+$/.test(name)) {
    throw new Error("A name cannot hold a slash, or be only dots. Type another.");
  }
  return name;
}

export function getSpeakerPath(name) {
  return `speakers/${encodeURIComponent(validateSpeakerName(name))}`;
}

// Returns the parsed response body. Falsy `query` values are omitted.
export async function sendRequest(method, path, { query = {}, files = [], json } = {}) {
  const url = new URL(`v1/${path}`, location);
  for (const [name, value] of Object.entries(query)) {
    if (value) url.searchParams.set(name, value);
  }
  const headers = { Authorization: `Bearer ${getApiKey()}` };
  let body;
  if (files.length) {
    body = new FormData();
    for (const file of files) body.append("audio", file, file.name);
  } else if (json) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(json);
  }

  const response = await fetch(url, { method, headers, body }).catch(() => {
    throw new Error(UNREACHABLE_MESSAGE);
  });
  const responseBody = await response.json().catch(() => null);
  if (!response.ok) throw createApiError({ ...responseBody, status: response.status });
  return responseBody;
}

// Opens a streaming call. Its `result` resolves to the final message, or to null after `abort`.
export function openStreamingCall(options, onMessage) {
  const url = new URL("v1/listen", location);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);
  const { promise, resolve, reject } = Promise.withResolvers();

  function sendData(data) {
    if (socket.readyState === WebSocket.OPEN) socket.send(data);
  }

  socket.onopen = () => sendData(JSON.stringify({ key: getApiKey(), ...options }));
  socket.onclose = () => reject(new Error(UNREACHABLE_MESSAGE));
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.event === "result") resolve(message);
    else if (message.event === "error") reject(createApiError(message));
    else onMessage(message);
  };
  return {
    result: promise,
    sendSamples: sendData,
    finish: () => sendData(JSON.stringify({ event: "finish" })),
    abort() {
      resolve(null);
      socket.close();
    },
  };
}
