// The rule text: its colours, the marks on it, and the list of remarks below it.

import { $, element, Refusal } from "./page.js";

const { Mode } = ace.require("ace/mode/text");
const { TextHighlightRules } = ace.require("ace/mode/text_highlight_rules");

// Only for colour. Python decides what the text means.
class Colors extends TextHighlightRules {
  $rules = {
    start: [
      { token: "comment", regex: /#.*/, caseInsensitive: true },
      { token: "string", regex: /"[^"]*"/ },
      { token: "keyword", regex: /^\s*(?:if|input|signal|output|param|inference|table|block|from|default|unbounded|using)\b(?!\s*[=|])/ },
      { token: "keyword", regex: /\b(?:is|and|or|not|then|with|very|somewhat|extremely|seldom|concluded)\b/ },
      { token: "support.function", regex: /[a-z_]\w*(?=\()/ },
      { token: "identifier", regex: /[a-z_\u00c0-\u2000][\w\u00c0-\u2000]*/ },
      { token: "constant.numeric", regex: /-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?/ },
      { token: "punctuation", regex: /[|\\]|-{3,}/ },
    ],
  };
}

const mode = Object.assign(new Mode(), { HighlightRules: Colors, lineCommentStart: "#" });
export const editor = ace.edit("editor", { mode, tabSize: 2, newLineMode: "unix", showPrintMargin: false, showFoldWidgets: false });
editor.renderer.setScrollMargin(8, 8);
editor.commands.removeCommands(["find", "replace", "gotoline", "showSettingsMenu", "openCommandPalette", "goToNextError", "goToPreviousError"]); // their code is not shipped

const { session } = editor;
const markers = {};

// A drag or a button takes the focus from the editor, but its undo should still work.
addEventListener("keydown", (event) => {
  const [key, { type, value, defaultValue }] = [event.key?.toLowerCase(), event.target];
  const isTyping = editor.isFocused() || (type === "text" && value && value !== defaultValue);
  if (!(event.ctrlKey || event.metaKey) || !["y", "z"].includes(key) || isTyping) return;
  event.preventDefault();
  editor.execCommand(key === "y" || event.shiftKey ? "redo" : "undo");
});

/** Replaces only what differs, so that the cursor and the scroll stay. `merge` joins the last undo step. */
export function setText(text, merge = false) {
  const old = editor.getValue();
  if (old === text) return;
  let [start, kept] = [0, 0];
  while (old[start] === text[start]) start++;
  while (kept < Math.min(old.length, text.length) - start && old.at(-1 - kept) === text.at(-1 - kept)) kept++;
  const ends = [start, old.length - kept].map((index) => session.doc.indexToPosition(index));
  session.markUndoGroup();
  session.mergeUndoDeltas = merge;
  session.replace(ace.Range.fromPoints(...ends), text.slice(start, text.length - kept));
}

/** `text` is that from which a change was worked out. */
export function requireEditable(text = editor.getValue()) {
  if (editor.getReadOnly()) throw new Refusal("accept or drop the tuning first");
  if (text !== editor.getValue()) throw new Refusal("the plots and tables are stale; mend the text first");
}

export function mark(kind, spans) {
  markers[kind]?.forEach((marker) => session.removeMarker(marker));
  markers[kind] = spans.filter(Boolean).map(([row, column, lastRow, end]) => {
    const range = new ace.Range(row, column, lastRow, row === lastRow ? Math.max(end, column + 1) : end);
    return session.addMarker(range, `mark ${kind}`, "text");
  });
}

/** `type` is "error" or "warning". `visit` hears of a click on a remark. */
export function showRemarks(type, remarks, visit = () => {}) {
  for (const kind of ["error", "warning"]) mark(kind, kind === type ? remarks.map(({ span }) => span) : []);
  const placed = remarks.filter(({ span }) => span);
  session.setAnnotations(placed.map(({ span, message }) => ({ row: span[0], text: message, type })));
  $("remarks").replaceChildren(...remarks.map((remark) => {
    const { span, message } = remark;
    const onclick = () => {
      if (span) editor.gotoLine(span[0] + 1, span[1]);
      editor.focus();
      visit(remark);
    };
    return element("li", { className: type, onclick }, span ? `line ${span[0] + 1}: ${message}` : message);
  }));
}
