// Small helpers for the page, and its line to Python.

export const $ = (id) => document.getElementById(id);

/** Children that are strings become text, never markup, so a user's names stay names. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const short = (number) => String(Number(number.toPrecision(3)));

export function notify(message) {
  $("notice").textContent = message;
}

addEventListener("unhandledrejection", (event) => notify(event.reason.message));

export async function ask(question, details) {
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(question, { method: "POST", headers, body: JSON.stringify(details) })
    .catch(() => Promise.reject(new Error("the studio has stopped; copy any text that is not saved")));
  if (reply.ok) return reply.json();
  throw new Error(reply.status === 422 ? (await reply.json()).refusal : `${question}: ${reply.statusText}`);
}

/** Runs a job one call at a time. Of the calls made meanwhile, only the last is kept. */
export function latest(job) {
  let waiting = null;
  let running = false;
  return async function call(...details) {
    waiting = details;
    if (running) return;
    running = true;
    waiting = null;
    try {
      await job(...details);
    } finally {
      running = false;
      if (waiting) call(...waiting);
    }
  };
}

/**
 * Keeps one part in a container for each item. Parts are rebuilt only when the items' keys
 * change, so an edit of numbers is quick, and does not take a control from under the pointer.
 */
export function parts(container, keyOf, build) {
  let keys = null;
  let built = [];
  return (items) => {
    const wanted = JSON.stringify(items.map(keyOf));
    if (wanted !== keys) {
      built.forEach((part) => part.chart?.destroy());
      [keys, built] = [wanted, items.map(build)];
      container.replaceChildren(...built.map((part) => part.element));
    }
    items.forEach((item, index) => built[index].update(item));
    return built;
  };
}
