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

/** What a user should be told, as opposed to a fault in this page. */
export class Refusal extends Error {}

addEventListener("unhandledrejection", (event) => {
  notify(event.reason.message);
  if (event.reason instanceof Refusal) event.preventDefault();
});

export async function ask(question, details) {
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(question, { method: "POST", headers, body: JSON.stringify(details) })
    .catch(() => Promise.reject(new Refusal("the studio has stopped; copy any text that is not saved")));
  if (reply.ok) return reply.json();
  if (reply.status === 422) throw new Refusal((await reply.json()).refusal);
  throw new Error(`${question} failed (${reply.statusText}); the terminal may say why`);
}

/** Runs a job one call at a time. Of the calls made meanwhile, only the last is kept. */
export function latest(job) {
  let waiting = null;
  let finished = Promise.resolve();
  function start() {
    const details = waiting;
    waiting = null;
    return job(...details);
  }
  return async (...details) => {
    if (!waiting) finished = finished.then(start, start);
    waiting = details;
    await finished;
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
