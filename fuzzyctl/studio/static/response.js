// The closed loop's signals, beside those of the saved file, and the time scrubber.

import { axis, COLORS, figure, INK, needle, newChart } from "./charts.js";
import { $, element, parts, short } from "./page.js";

/** `slide` takes the point at which the rules stood at the scrubber's time. */
export function responsePanel(slide) {
  let [run, built] = [null, []];
  const show = parts($("response"), (signal) => signal.label, signalPart);
  function scrub() {
    const sample = $("time").valueAsNumber;
    $("moment").textContent = `${short(run.time[sample])} s`;
    built.forEach((part) => part.moveNeedle(sample, [0, run.time.length - 1]));
    const point = Object.entries(run.path).map(([name, values]) => [name, values[sample]]);
    slide(Object.fromEntries(point.filter(([, value]) => value !== null)));
  }
  $("time").oninput = scrub;
  return {
    scrub,
    show(response) {
      run = response;
      $("response-panel").hidden = false;
      $("outcome").textContent = run.outcome;
      $("outcome").classList.toggle("failed", run.failed);
      $("baseline").textContent = run.saved ? `saved: ${run.saved}` : "";
      $("time").max = run.time.length - 1;
      built = show(run.signals.map((signal) => ({ ...signal, time: run.time })));
    },
  };
}

function signalPart({ label, held }, index, all) {
  const isLast = index === all.length - 1;
  const look = { points: { show: false }, pxAlign: 0, ...(held && { paths: uPlot.paths.stepped({ align: 1 }) }) };
  const chart = newChart({
    data: [[], [], [], []],
    padding: [3, 12, isLast ? 0 : 3, 0],
    scales: { x: { time: false } },
    axes: [axis(isLast ? { size: 18 } : { size: 0, values: () => [] }), axis({ size: 48, space: 14 })],
    series: [
      {},
      { ...look, stroke: INK, width: 1, dash: [5, 4] },
      { ...look, stroke: "#b4bbc3", width: 1.6 },
      { ...look, stroke: COLORS[held ? 1 : 0], width: 1.8 },
    ],
  });
  function update({ time, reference, saved, now }) {
    chart.setData([time, ...[reference, saved, now].map((values) => values ?? time.map(() => null))]);
  }
  return { element: figure([element("b", {}, label)], chart.box), chart, update, moveNeedle: needle(chart) };
}
