// The Tune button. The text is locked until the result, shown in its place, is accepted or dropped.

import { editor, setText } from "./editor.js";
import { $, ask, notify } from "./page.js";

const POLL = 200; // ms
const CONTROLS = { idle: ["tune", "save"], running: ["progress", "stop"], proposed: ["accept", "drop"] };

function enter(phase, summary = "") {
  for (const [name, ids] of Object.entries(CONTROLS)) ids.forEach((id) => ($(id).hidden = name !== phase));
  editor.setReadOnly(phase !== "idle");
  $("tuning").textContent = summary;
}

async function follow(status) {
  while (status.done !== undefined) {
    enter("running", status.summary);
    $("progress").value = status.done;
    await new Promise((resolve) => setTimeout(resolve, POLL));
    status = await ask("tuning", { stop: false });
  }
  if (status.error) throw new Error(status.error);
  return status;
}

export async function tune() {
  const before = editor.getValue();
  enter("running");
  try {
    const { text, summary } = await follow(await ask("tune", { text: before }));
    setText(text);
    enter("proposed", summary);
  } catch (error) {
    enter("idle");
    notify(error.message);
  }
  $("accept").onclick = () => enter("idle");
  $("drop").onclick = () => {
    setText(before);
    enter("idle");
  };
}

$("stop").onclick = () => ask("tuning", { stop: true });
