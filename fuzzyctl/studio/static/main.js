// Joins the panels. Every change is a change of the text, and all else is redrawn from that.

import { editor, mark, requireEditable, setText, showRemarks } from "./editor.js";
import { followFile, saved } from "./file.js";
import { $, ask, latest, notify } from "./page.js";
import { responsePanel } from "./response.js";
import { light, tablesPanel } from "./rules.js";
import { surfacesPanel } from "./surfaces.js";
import { termsPanel } from "./terms.js";
import { tune } from "./tuning.js";

const PAUSE_BEFORE_CHECK = 600; // ms; a proof would slow the next keystroke

let asked = null;
let shown = null; // the last good text, which the panels show
let followsRun = true; // or else the sliders were moved last
let checkTimer = null;
let cellEdits = Promise.resolve();
const axes = {};
const marks = { at: {}, path: {}, gaps: [] };

const terms = termsPanel({ beginDrag, slide });
const showTables = tablesPanel(rewriteCell);
const surfaces = surfacesPanel(marks, { slide, chooseAxes });
const response = responsePanel((point) => slide(point, true));

const redraw = latest(async () => {
  const text = editor.getValue();
  if (asked?.text === text && asked.saved === saved.text) return;
  asked = { text, saved: saved.text };
  const view = await ask("view", asked).catch(({ message }) => ({ errors: [{ message }] }));
  clearTimeout(checkTimer);
  showRemarks("error", view.errors);
  document.querySelectorAll(".derived").forEach((panel) => panel.classList.toggle("stale", !view.terms));
  $("response-panel").classList.toggle("stale", !view.response);
  if (!view.terms) return mark("fired", []);
  shown = text;
  Object.assign(marks, { path: view.response?.path ?? {}, gaps: [] });
  if (view.response) response.show(view.response);
  terms.show(view.terms, view.sliders);
  showTables(view.tables);
  if (view.response && followsRun) response.scrub();
  else probe();
  checkTimer = setTimeout(check, PAUSE_BEFORE_CHECK);
});

const probe = latest(async () => {
  const text = shown;
  const { at, stages } = await ask("probe", { text, at: marks.at });
  marks.at = { ...at, ...marks.at };
  terms.point(marks.at);
  surfaces.redraw();
  light(stages);
  if (text !== editor.getValue()) mark("fired", []);
  resample();
});

const resample = latest(async () => surfaces.show(await ask("surfaces", { text: shown, at: marks.at, axes })));

const check = latest(async () => {
  const text = shown;
  const findings = await ask("check", { text });
  if (text !== editor.getValue() || $("remarks").querySelector(".error")) return;
  showRemarks("warning", findings, ({ at }) => slide(at));
  marks.gaps = findings.filter(({ gap }) => gap);
  surfaces.redraw();
});

function slide(point, fromRun = false) {
  followsRun = fromRun;
  Object.assign(marks.at, point);
  probe();
}

function chooseAxes(output, names) {
  axes[output] = names;
  resample();
}

/** Each step is made from the text as the drag found it, so points that pass do not stick together. */
function beginDrag(variable, term, index) {
  const text = shown;
  let last = text;
  return latest(async (to, alone) => {
    const moved = await ask("drag", { text, variable, term, index, to, alone });
    requireEditable(last);
    setText(moved.text, last !== text);
    last = moved.text;
  });
}

/** Each edit waits until the last is drawn, since that moves the other cells in the text. */
function rewriteCell(endsOfCell, value) {
  const edit = cellEdits.then(async () => {
    await redraw();
    const [text, [start, end]] = [shown, endsOfCell()];
    const edited = await ask("cell", { text, start, end, value });
    requireEditable(text);
    setText(edited.text);
    await redraw();
  });
  cellEdits = edit.catch(() => {}); // the caller reports it
  return edit;
}

/** What has been typed in a cell belongs in the text before that is saved or tuned. */
function finishCells() {
  $("tables").querySelector(":focus")?.blur();
  return cellEdits;
}

editor.on("change", () => {
  notify("");
  redraw();
});
$("tune").onclick = () => finishCells().then(tune);
followFile(redraw, finishCells);
