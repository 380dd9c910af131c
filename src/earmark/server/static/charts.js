// SVG charts of LLRs. Coordinates are in viewBox units.

const WIDTH = 400;
const GAUGE_HALF_RANGE_LLR = 8;
const MAX_LABELED_POINT_COUNT = 12;

function createSvgElement(tagName, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const createPath = (className, pathData) =>
  createSvgElement("path", { class: className, d: pathData });
const createLabel = (x, y, text) => createSvgElement("text", { x, y }, text);

function createChart(accessibleName, ...children) {
  const attributes = { viewBox: `0 0 ${WIDTH} 150`, role: "img", "aria-label": accessibleName };
  return createSvgElement("svg", attributes, ...children);
}

// Returns the linear map from the extent of `domainValues` to [rangeStart, rangeEnd].
function createLinearScale(domainValues, rangeStart, rangeEnd) {
  const domainStart = Math.min(...domainValues);
  const domainLength = Math.max(...domainValues) - domainStart || 1;
  return (value) => rangeStart + ((value - domainStart) / domainLength) * (rangeEnd - rangeStart);
}

export function createLlrGauge(llr, threshold) {
  const domainValues = [llr, threshold - GAUGE_HALF_RANGE_LLR, threshold + GAUGE_HALF_RANGE_LLR];
  const scaleX = createLinearScale(domainValues, 30, WIDTH - 30);
  return createSvgElement(
    "svg",
    { viewBox: `0 0 ${WIDTH} 66`, "aria-hidden": true },
    createPath("track", `M10 32H${WIDTH - 10}`),
    createPath("track accept-region", `M${scaleX(threshold) + 4} 32H${WIDTH - 10}`),
    createPath("threshold", `M${scaleX(threshold)} 20V48`),
    createLabel(scaleX(threshold), 62, `threshold ${threshold.toFixed(1)}`),
    createSvgElement("circle", { class: "marker", cx: scaleX(llr), cy: 32, r: 8 }),
    createLabel(scaleX(llr), 14, `llr ${llr.toFixed(1)}`),
  );
}

// Plots the LLR of each recording of a speaker, in order. Returns "" if none has an LLR.
export function createHistoryChart(history, threshold) {
  const scoredEntries = history
    .map((entry, index) => ({ ...entry, position: index + 1 }))
    .filter((entry) => entry.llr !== null);
  if (!scoredEntries.length) return "";

  const llrs = scoredEntries.map((entry) => entry.llr);
  const scaleX = createLinearScale([1.6, history.length + 0.4], 20, WIDTH - 20); // position 1 has no LLR
  const scaleY = createLinearScale([threshold - 1, threshold + 1, ...llrs], 125, 24);
  const points = scoredEntries.map((entry) => ({
    ...entry,
    x: scaleX(entry.position),
    y: scaleY(entry.llr),
  }));
  const markers = points.map(({ x, y, supervised }) =>
    createSvgElement("circle", {
      class: supervised ? "supervised" : "adapted",
      cx: x,
      cy: y,
      r: 5,
    }),
  );
  const labeledPoints = points.length <= MAX_LABELED_POINT_COUNT ? points : [];
  return createChart(
    "llr by recording",
    createPath("threshold", `M0 ${scaleY(threshold)}H${WIDTH}`),
    createLabel(42, scaleY(threshold) + 14, `threshold ${threshold.toFixed(1)}`),
    createSvgElement("polyline", {
      class: "trace",
      points: points.map(({ x, y }) => [x, y]).join(" "),
    }),
    ...markers,
    ...labeledPoints.map(({ x, y, llr }) => createLabel(x, y - 10, llr.toFixed(1))),
  );
}

// Plots a store's target and impostor LLR histograms, whose bins are 1 wide. Returns "" if empty.
export function createLlrHistogram({ llr: binStarts, ...fractionsByName }, threshold) {
  const histograms = Object.entries(fractionsByName)
    .map(([name, fractions]) => ({ name, fractions, isImpostor: name === "strangers" }))
    .filter(({ fractions }) => fractions.some(Boolean));
  if (!histograms.length) return "";

  const scaleX = createLinearScale([binStarts[0], binStarts.at(-1) + 1], 10, WIDTH - 10);
  const scaleY = createLinearScale(
    [0, ...histograms.flatMap(({ fractions }) => fractions)],
    130,
    26,
  );
  const bars = [];
  const legendLabels = [];
  for (const { name, fractions, isImpostor } of histograms) {
    const className = isImpostor ? "impostor" : "target";
    for (const [binIndex, fraction] of fractions.entries()) {
      const bounds = {
        x: scaleX(binStarts[binIndex]),
        y: scaleY(fraction),
        width: scaleX(1) - scaleX(0) - 1,
        height: scaleY(0) - scaleY(fraction),
      };
      bars.push(createSvgElement("rect", { class: className, ...bounds }));
    }
    const legendX = isImpostor ? 50 : WIDTH - 60;
    legendLabels.push(createSvgElement("text", { class: className, x: legendX, y: 12 }, name));
  }
  return createChart(
    "The llrs of the store's own trials",
    ...bars,
    createPath("threshold", `M${scaleX(threshold)} 18V130M10 130H${WIDTH - 10}`),
    createLabel(scaleX(threshold), 12, "threshold"),
    ...legendLabels,
    ...[-10, 0, 10].map((tick) => createLabel(scaleX(tick), 145, String(tick))),
    createLabel(WIDTH - 20, 145, "llr"),
  );
}
