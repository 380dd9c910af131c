const BROWSER_GLOBALS = [
  "AudioBuffer",
  "AudioBufferSourceNode",
  "AudioContext",
  "AudioWorkletNode",
  "AudioWorkletProcessor",
  "CustomEvent",
  "Event",
  "FormData",
  "OfflineAudioContext",
  "Option",
  "URL",
  "WebSocket",
  "addEventListener",
  "confirm",
  "dispatchEvent",
  "document",
  "fetch",
  "location",
  "navigator",
  "registerProcessor",
  "sessionStorage",
];
const ENABLED_RULES = [
  "eqeqeq",
  "no-const-assign",
  "no-dupe-keys",
  "no-eval",
  "no-import-assign",
  "no-multi-assign",
  "no-nested-ternary",
  "no-shadow",
  "no-undef",
  "no-unreachable",
  "no-unsafe-finally",
  "no-unused-vars",
  "no-var",
  "prefer-const",
];
const HTML_INJECTION_PROPERTIES = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  {
    languageOptions: {
      globals: Object.fromEntries(BROWSER_GLOBALS.map((name) => [name, "readonly"])),
    },
    rules: {
      ...Object.fromEntries(ENABLED_RULES.map((rule) => [rule, "error"])),
      "no-restricted-properties": [
        "error",
        ...HTML_INJECTION_PROPERTIES.map((property) => ({
          property,
          message: "This parses its value as HTML. Insert user input as a text node.",
        })),
      ],
    },
  },
];
