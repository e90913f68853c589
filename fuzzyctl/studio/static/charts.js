// One look for every plot.

import { element } from "./page.js";

export const [INK, GREY, RED] = ["#24292f", "#6e7781", "#c8372d"];
export const COLORS = ["#2166ac", "#e08214", "#1b9e77", "#8064a2", "#d6608f", "#8c6d31", "#35a7c9", "#7a9a01"];

/** With an exponent if that is much shorter, since an axis has room for six characters. */
function tickLabel(tick) {
  const rounded = Number(tick.toPrecision(8));
  const [plain, scientific] = [String(rounded), rounded.toExponential().replace("+", "")];
  return plain.length > 6 && scientific.length < plain.length ? scientific : plain;
}

export function axis(options) {
  return {
    stroke: GREY,
    font: "10px system-ui, sans-serif",
    grid: { stroke: "#eceef0", width: 1 },
    ticks: { show: false },
    gap: 4,
    values: (_, ticks) => ticks.map(tickLabel),
    ...options,
  };
}

/** A uPlot that fills `chart.box`. */
export function newChart(options) {
  const box = element("div", { className: "chart" });
  const plain = { width: 300, height: 80, padding: [6, 12, 0, 0], legend: { show: false }, cursor: { show: false } };
  const chart = new uPlot({ ...plain, ...options }, options.data, box);
  new ResizeObserver(([{ contentRect }]) => {
    if (box.isConnected) chart.setSize({ width: contentRect.width, height: contentRect.height });
  }).observe(box);
  return Object.assign(chart, { box });
}

/** A series with x values of its own, for a chart in uPlot's mode 2. */
export function line(stroke, options) {
  const paths = (chart, index) => {
    const [xs, ys] = chart.data[index];
    const path = trace(chart, xs, ys);
    const area = trace(chart, [xs[0], ...xs, xs.at(-1)], [0, ...ys, 0]);
    return { stroke: path, fill: area };
  };
  return { stroke, width: 1.6, paths, facets: [{ scale: "x" }, { scale: "y" }], ...options };
}

export const pixel = (chart, x, y) => [chart.valToPos(x, "x", true), chart.valToPos(y, "y", true)];

export function trace(chart, xs, ys) {
  const path = new Path2D();
  const known = (k) => xs[k] != null && ys[k] != null;
  xs.forEach((x, k) => known(k) && path[known(k - 1) ? "lineTo" : "moveTo"](...pixel(chart, x, ys[k])));
  return path;
}

export const percent = (value, [low, high]) => `${100 * Math.min(1, Math.max(0, (value - low) / (high - low)))}%`;

/** A vertical line on a chart. Gives a function that moves it. */
export function needle(chart) {
  const mark = chart.over.appendChild(element("div", { className: "needle", hidden: true }));
  return (value, range) => {
    mark.hidden = value == null;
    mark.style.left = percent(value, range);
  };
}

export const figure = (caption, ...contents) => element("figure", {}, element("figcaption", {}, ...caption), ...contents);
