// The surface of each set of rules: a map over two variables, or a curve over one.

import { axis, COLORS, figure, line, newChart, percent, pixel, RED, trace } from "./charts.js";
import { $, element, parts, short } from "./page.js";

const SHADES = [[59, 48, 122], [49, 104, 142], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const GAP = [238, 120, 110];

/** `marks` is read at each drawing: the sliders' point `at`, the run's `path`, and the proved `gaps`. */
export function surfacesPanel(marks, { slide, chooseAxes }) {
  let built = [];
  const keyOf = ({ output, names, axes, ranges }) => [output, names, axes, ranges];
  const show = parts($("surfaces"), keyOf, (surface) => surfacePart(surface, marks, slide, chooseAxes));
  return {
    show: (surfaces) => (built = show(surfaces)),
    redraw: () => built.forEach((part) => part.redraw()),
  };
}

function surfacePart({ output, names, axes, ranges }, marks, slide, chooseAxes) {
  const isMap = axes.length === 2;
  let picture = null;
  const chart = newChart({
    mode: 2,
    data: [null, [[], []]],
    scales: { x: { time: false, range: ranges[0] }, y: isMap ? { range: ranges[1] } : {} },
    axes: [axis({ size: 18, space: 40 }), axis({ size: 44, space: 24 })],
    series: [{}, line(COLORS[0])],
    hooks: { draw: [() => picture && draw(chart, picture, { output, axes }, marks)] },
  });
  const dot = chart.over.appendChild(element("div", { className: "dot" }));
  function redraw() {
    const [x, y] = axes.map((name) => marks.at[name]);
    Object.assign(dot.style, { left: percent(x, ranges[0]), top: isMap ? percent(y, ranges[1].toReversed()) : "100%" });
    chart.redraw(false);
  }
  chart.over.onpointerdown = chart.over.onpointermove = ({ buttons, offsetX, offsetY }) => {
    const place = [chart.posToVal(offsetX, "x"), chart.posToVal(offsetY, "y")];
    if (buttons) slide(Object.fromEntries(axes.map((name, index) => [name, place[index]])));
  };
  const choosers = axes.map((chosen) => element("select", {
    ariaLabel: "axis",
    onchange: () => chooseAxes(output, choosers.map((chooser) => chooser.value)),
  }, ...names.map((name) => new Option(name, name, false, name === chosen))));
  const scale = element("span");
  const gradient = element("span", { className: "scale", style: `background: linear-gradient(90deg, ${SHADES.map((shade) => `rgb(${shade})`)})` });
  const labels = element("figcaption", { className: "axes" }, ...choosers.map((chooser, index) => element("label", {}, `${"→↑"[index]} `, chooser)));
  function update({ x, z }) {
    const known = z.flat().filter((value) => value !== null);
    const [low, high] = [Math.min(...known), Math.max(...known)];
    scale.replaceChildren(...(isMap && known.length ? [`${short(low)} `, gradient, ` ${short(high)}`] : []));
    picture = isMap ? paint(z, (value) => shade((value - low) / (high - low || 1))) : paint([z], () => null);
    chart.setData([null, isMap ? [[], []] : [x, z]]);
    redraw();
  }
  return { element: figure([element("b", {}, output), scale], chart.box, labels), chart, update, redraw };
}

function shade(share) {
  const place = share * (SHADES.length - 1);
  const below = Math.min(Math.floor(place), SHADES.length - 2);
  return SHADES[below].map((level, channel) => level + (place - below) * (SHADES[below + 1][channel] - level));
}

function paint(rows, colorOf) {
  const image = new ImageData(rows[0].length, rows.length);
  rows.toReversed().flat().forEach((value, index) => {
    const color = value === null ? GAP : colorOf(value);
    if (color) image.data.set([...color, 255], 4 * index);
  });
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function draw(chart, picture, { output, axes }, { at, path, gaps }) {
  const { ctx, bbox: { left, top, width, height } } = chart;
  const [across, up] = axes;
  const corner = (region, end) => {
    const [x, y] = pixel(chart, region[across][end], region[up]?.[end]);
    return [x, up ? y : top + height * end];
  };
  ctx.save();
  // The outer samples stand on the edges, so half of each is cut off.
  ctx.drawImage(picture, 0.5, up ? 0.5 : 0, picture.width - 1, picture.height - (up ? 1 : 0), left, top, width, height);
  ctx.beginPath();
  ctx.rect(left, top, width, height);
  ctx.clip();
  Object.assign(ctx, { lineWidth: 2 * devicePixelRatio, lineJoin: "round", strokeStyle: RED });
  // Proved gaps are outlined, since a narrow one falls between the samples.
  for (const { region } of gaps.filter(({ gap, region }) => gap === output && crosses(region, axes, at))) {
    const [[x, y], [farX, farY]] = [corner(region, 0), corner(region, 1)];
    ctx.strokeRect(x, y, Math.max(farX - x, 1), farY - y || 1);
  }
  Object.assign(ctx, { lineWidth: 1.5 * devicePixelRatio, strokeStyle: "white" });
  if (path[across] && path[up]) ctx.stroke(trace(chart, path[across], path[up]));
  ctx.restore();
}

/** Whether a region meets the plane that is drawn. */
function crosses(region, axes, at) {
  const holds = ([name, [low, high]]) => axes.includes(name) || (low <= at[name] && at[name] <= high);
  return axes.every((name) => name in region) && Object.entries(region).every(holds);
}
