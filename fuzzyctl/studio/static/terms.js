// A plot of each variable's terms, with points to drag and a slider below it.

import { axis, COLORS, figure, line, needle, newChart, percent } from "./charts.js";
import { $, element, parts, short } from "./page.js";

const color = (index) => COLORS[index % COLORS.length];

/** `beginDrag(variable, term, index)` gives a function of each new place. `slide` takes a point. */
export function termsPanel({ beginDrag, slide }) {
  let built = [];
  const keyOf = ({ name, label, terms, slider }) => [name, label, slider, terms.map((term) => [term.name, term.handles.length])];
  const show = parts($("terms"), keyOf, (variable) => variablePart(variable, beginDrag, slide));
  return {
    show(plots, sliders) {
      const variables = new Map(plots.map((plot) => [plot.name, plot]));
      for (const [name, slider] of sliders) variables.set(name, { name, label: name, terms: [], ...variables.get(name), slider });
      built = show([...variables.values()]);
    },
    point: (at) => built.forEach((part) => part.point(at)),
  };
}

function variablePart({ name, label, terms, slider }, beginDrag, slide) {
  const value = element("output");
  const legend = terms.map((term, index) => element("span", { style: `color: ${color(index)}` }, term.name));
  const plot = terms.length ? termsPlot(name, terms, beginDrag) : null;
  const input = element("input", { type: "range", step: "any", ariaLabel: name, hidden: !slider });
  [input.min, input.max] = slider ?? [0, 1];
  input.oninput = () => slide({ [name]: input.valueAsNumber });
  return {
    element: figure([element("b", {}, label, value), ...legend], plot?.chart.box ?? "", input),
    chart: plot?.chart,
    update: (variable) => plot?.update(variable),
    point(at) {
      if (!slider || at[name] == null) return;
      input.value = at[name];
      value.textContent = short(at[name]);
      plot?.moveNeedle(at[name], slider);
    },
  };
}

function termsPlot(name, terms, beginDrag) {
  let range = [0, 1];
  const data = (terms) => [null, ...terms.map(({ x, y }) => [x, y])];
  const chart = newChart({
    mode: 2,
    data: data(terms),
    scales: { x: { time: false, range: () => range }, y: { range: [0, 1] } },
    axes: [axis({ size: 20, gap: 7 }), axis({ size: 28, gap: 8, splits: [0, 1] })],
    series: [{}, ...terms.map((_, index) => line(color(index), { fill: `${color(index)}1a` }))],
  });
  const handles = terms.map((term, index) => term.handles.map((point) => {
    const handle = newHandle(chart, () => beginDrag(name, term.name, point.index));
    handle.title = `${name} ${term.name} ${point.index + 1}`;
    handle.style.color = color(index);
    return handle;
  }));
  function update({ terms, range: declared }) {
    const xs = terms.map(({ x }) => x[0]);
    range = declared ?? uPlot.rangeNum(Math.min(...xs), Math.max(...xs), 0.1, true);
    chart.setData(data(terms));
    terms.forEach((term, i) => term.handles.forEach(({ x, y }, j) => {
      handles[i][j].value = x;
      Object.assign(handles[i][j].style, { left: percent(x, range), top: percent(y, [1, 0]) });
    }));
  }
  return { chart, update, moveNeedle: needle(chart) };
}

function newHandle(chart, begin) {
  const handle = chart.over.appendChild(element("button", { className: "handle" }));
  handle.onpointerdown = ({ pointerId }) => {
    const move = begin();
    // The scale as it is now, since one with no declared range grows with the drag.
    const [{ min, max }, { left, width }] = [chart.scales.x, chart.over.getBoundingClientRect()];
    handle.setPointerCapture(pointerId);
    handle.onpointermove = (event) => move(min + ((max - min) * (event.clientX - left)) / width, event.shiftKey);
  };
  handle.onlostpointercapture = () => (handle.onpointermove = null);
  handle.onkeydown = ({ key, shiftKey }) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const { min, max } = chart.scales.x;
    if (direction) begin()(Number(handle.value) + (direction * (max - min)) / 100, shiftKey);
  };
  return handle;
}
