// Keeps the editor and the file on disk in step, and lets neither overwrite the other's change.

import { editor, requireEditable, setText } from "./editor.js";
import { $, ask, latest, notify } from "./page.js";

const POLL = 250; // ms

/** The version on disk from which the editor's text was made. */
export let saved = { text: "", version: null };
let newer = null;
let unreadable = false;
let saves = 0; // counts each start and each end, so it is odd during one

const isEdited = () => editor.getValue() !== saved.text;

function showState() {
  $("state").textContent = isEdited() ? "edited" : unreadable ? "" : "saved";
  $("save").disabled = !isEdited() && !unreadable;
  $("conflict").hidden = !newer;
}

/** `changed` is called whenever there is another saved version. A save waits for `finishEdits`. */
export function followFile(changed, finishEdits) {
  function adopt(file) {
    [saved, newer] = [file, null];
    notify("");
    showState();
    changed();
  }
  function load(file) {
    setText(file.text);
    if (!saved.version) editor.session.getUndoManager().reset();
    adopt(file);
  }
  const save = latest(async () => {
    await finishEdits();
    requireEditable();
    saves++;
    adopt(await ask("save", { text: editor.getValue(), version: saved.version }).finally(() => saves++));
  });
  async function poll() {
    const before = saves;
    try {
      const file = await ask("read", { known: (newer ?? saved).version });
      if (unreadable) notify("");
      unreadable = false;
      if (saves === before && saves % 2 === 0) consider(file.version ? file : newer); // or it crossed with a save
    } catch (error) {
      unreadable = true;
      notify(error.message);
    }
    showState();
    setTimeout(poll, POLL);
  }
  function consider(file) {
    if (!file) return;
    document.title = $("name").textContent = file.name;
    if (!saved.version) $("tune").hidden = !file.tunable;
    if (!editor.getReadOnly() && (!isEdited() || editor.getValue() === file.text)) load(file);
    else newer = file.version === saved.version ? null : file;
  }
  editor.on("change", showState);
  $("save").onclick = save;
  $("reload").onclick = async () => {
    requireEditable();
    load(await ask("read", {})); // afresh, since a poll may have caught the file half written
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save();
  });
  addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
  poll();
}
