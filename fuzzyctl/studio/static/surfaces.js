// The surface of each set of rules: a map over two variables, or a curve over one.

import { axis, COLORS, figure, INK, line, newChart, pixel, RED, trace } from "./charts.js";
import { $, element, parts, short } from "./page.js";

const SHADES = [[59, 48, 122], [49, 104, 142], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const GAP = [238, 120, 110];

/** `marks` is read at each drawing: the sliders' point `at`, the run's `path`, and witnesses of `gaps`. */
export function surfacesPanel(marks, { slide, chooseAxes }) {
  let built = [];
  const keyOf = ({ output, names, axes, ranges }) => [output, names, axes, ranges];
  const show = parts($("surfaces"), keyOf, (surface) => surfacePart(surface, marks, slide, chooseAxes));
  return {
    show: (surfaces) => (built = show(surfaces)),
    redraw: () => built.forEach(({ chart }) => chart.redraw(false)),
  };
}

function surfacePart({ output, names, axes, ranges }, marks, slide, chooseAxes) {
  const isMap = axes.length === 2;
  let picture = null;
  const chart = newChart({
    mode: 2,
    data: [null, [[], []]],
    scales: { x: { time: false, range: ranges[0] }, y: isMap ? { range: ranges[1] } : {} },
    axes: [axis({ size: 18, space: 40 }), axis({ size: 36, space: 24 })],
    series: [{}, line(COLORS[0])],
    hooks: { draw: [() => picture && draw(chart, picture, axes, marks)] },
  });
  chart.over.onpointerdown = chart.over.onpointermove = ({ buttons, offsetX, offsetY }) => {
    const place = [chart.posToVal(offsetX, "x"), chart.posToVal(offsetY, "y")];
    if (buttons) slide(Object.fromEntries(axes.map((name, index) => [name, place[index]])));
  };
  const choosers = axes.map((chosen) => element("select", {
    ariaLabel: "axis",
    onchange: () => chooseAxes(output, choosers.map((chooser) => chooser.value)),
  }, ...names.map((name) => new Option(name, name, false, name === chosen))));
  const scale = element("span");
  const gradient = element("span", { className: "scale", style: `display: inline-block; background: linear-gradient(90deg, ${SHADES.map((shade) => `rgb(${shade})`)})` });
  const labels = element("figcaption", { style: "justify-content: center" }, ...choosers.flatMap((chooser, index) => ["→↑"[index], chooser]));
  function update({ x, z }) {
    const known = z.flat().filter((value) => value !== null);
    const [low, high] = [Math.min(...known), Math.max(...known)];
    scale.replaceChildren(...(isMap && known.length ? [`${short(low)} `, gradient, ` ${short(high)}`] : []));
    picture = isMap ? paint(z, (value) => shade((value - low) / (high - low || 1))) : paint([z], () => null);
    chart.setData([null, isMap ? [[], []] : [x, z]]);
  }
  return { element: figure([element("b", {}, output), scale], chart.box, labels), chart, update };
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

function draw(chart, picture, [across, up], { at, path, gaps }) {
  const { ctx, bbox: { left, top, width, height } } = chart;
  ctx.save();
  ctx.drawImage(picture, left, top, width, height);
  ctx.lineWidth = 1.5 * devicePixelRatio;
  const dot = (point, fill) => {
    if (point[across] == null || (up && point[up] == null)) return;
    const [x, y] = pixel(chart, point[across], point[up]);
    const inside = (value, start, size) => Math.min(Math.max(value, start), start + size);
    const ring = new Path2D();
    ring.arc(inside(x, left, width), up ? inside(y, top, height) : top + height, 4 * devicePixelRatio, 0, 2 * Math.PI);
    Object.assign(ctx, { fillStyle: fill, strokeStyle: "white" });
    ctx.fill(ring);
    ctx.stroke(ring);
  };
  if (path[across] && path[up]) {
    ctx.save();
    ctx.beginPath();
    ctx.rect(left, top, width, height);
    ctx.clip();
    ctx.strokeStyle = "white";
    ctx.stroke(trace(chart, path[across], path[up]));
    ctx.restore();
  }
  gaps.forEach((gap) => dot(gap, RED));
  dot(at, INK);
  ctx.restore();
}
