// The rule tables, and the lighting of the rules that fire.

import { mark } from "./editor.js";
import { $, element, parts, Refusal } from "./page.js";

/** `rewrite(endsOfCell, value)` changes a cell. Gives a function that shows some tables. */
export function tablesPanel(rewrite) {
  const keyOf = ({ title, terms, rows }) => [title, terms, rows.map((row) => row.map((cell) => (cell.ends ? 0 : cell.text)))];
  return parts($("tables"), keyOf, (table, index) => tablePart(table, `terms-${index}`, rewrite));
}

function tablePart({ title, terms, rows }, listId, rewrite) {
  const offered = terms.length ? [...terms, "-"] : [];
  const choices = element("datalist", { id: listId }, ...offered.map((term) => new Option(term)));
  const boxes = rows.map((row) => row.map(({ text, ends }) => {
    if (!ends) return element("th", {}, text);
    const input = element("input", { size: 4, spellcheck: false, ariaLabel: row[0].text });
    input.setAttribute("list", listId);
    // A browser offers only the choices that match what is typed, so a term gives way to them.
    input.onfocus = () => offered.includes(input.value) && (input.value = "");
    input.onblur = () => (input.value ||= input.defaultValue);
    input.onchange = () => rewrite(() => endsOf(input), input.value).finally(() => (input.value = input.defaultValue));
    return element("td", {}, input);
  }));
  const lines = boxes.map((row) => element("tr", {}, ...row));
  const update = ({ rows }) => rows.forEach((row, i) => row.forEach((cell, j) => {
    if (cell.rule !== undefined) boxes[i][j].dataset.rule = cell.rule;
    if (cell.ends) fill(boxes[i][j].firstChild, cell);
  }));
  return { element: element("table", {}, element("caption", {}, title, choices), ...lines), update };
}

function fill(input, { text, ends }) {
  if (input.defaultValue !== text) input.value = input.defaultValue = input.placeholder = text;
  input.ends = ends;
}

function endsOf(input) {
  if (!input.isConnected) throw new Refusal("that table has changed; type the cell again");
  return input.ends;
}

export function light(stages) {
  const rules = stages.flatMap((stage) => stage.rules);
  $("fired").replaceChildren(...stages.flatMap(({ verdict, rules }) => [element("b", {}, verdict), ...rules.map(firedLine), element("div")]));
  const strengths = new Map(rules.map(({ rule, strength }) => [String(rule), strength]));
  for (const box of document.querySelectorAll("[data-rule]")) {
    box.style.setProperty("--strength", Math.sqrt(strengths.get(box.dataset.rule) ?? 0)); // so that weak rules show too
  }
  mark("fired", rules.filter(({ strength }) => strength >= 0.01).map(({ span }) => span));
}

function firedLine({ rule, text, strength }) {
  const line = element("div", { title: text }, element("output", {}, strength.toFixed(2)), element("span", {}, text));
  line.dataset.rule = rule;
  return line;
}
