// What is on screen, kept in the URL's fragment so that reloading, Back and a copied link all work.

import { h } from "./dom.js";

const defaults = {
  view: "overview",
  trace: 0,
  /** The selected call of that trace. */
  call: -1,
  kernel: "",
  /** The times at the timeline's edges; all of it if they are equal. */
  from: 0,
  to: 0,
  /** 1 asks the timeline to zoom to the selected call. */
  fit: 0,
  /** The selected range of the timeline; none if they are equal. */
  rangeFrom: 0,
  rangeTo: 0,
  search: "",
  /** A column's title, after "-" for descending order. */
  sort: "",
  /** The call list's filter. */
  filter: "",
  thread: 0,
  failed: 0,
  /** The trace that this one is compared with; the next if negative. */
  other: -1,
};

/** @typedef {typeof defaults} State */

/** @returns {State} */
function parse() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(defaults).map(([name, fallback]) => {
    const text = given.get(name);
    if (text === null || typeof fallback === "string") return [name, text ?? fallback];
    return [name, Number.isSafeInteger(Number(text)) ? Number(text) : fallback];
  });
  return Object.fromEntries(entries);
}

export const state = parse();

/**
 * The address of the present state with some changes.
 * @param {Partial<State>} changes
 */
function href(changes) {
  const entries = Object.entries({ ...state, ...changes }).filter(
    ([name, value]) => value !== defaults[/** @type {keyof State} */ (name)],
  );
  return `#${new URLSearchParams(entries.map(([name, value]) => [name, String(value)]))}`;
}

let changed = () => {};
let saving = 0;

function save() {
  clearTimeout(saving);
  history.replaceState(null, "", href({}));
}

/**
 * Changes the state. Going to another view is a step in the browser's history.
 * @param {Partial<State>} changes
 */
export function change(changes) {
  if (changes.view && changes.view !== state.view) {
    save();
    history.pushState(null, "", href(changes));
  }
  Object.assign(state, changes);
  // Browsers ration changes of the address, and a zoom would make sixty a second.
  clearTimeout(saving);
  saving = setTimeout(save, 150);
  changed();
}

/**
 * A link that makes some changes to the state as it is at the time of the click.
 * @param {Partial<State>} changes
 * @param {import("./dom.js").Child | import("./dom.js").Child[]} text
 * @param {Record<string, string>} attributes
 */
export function link(changes, text, attributes = {}) {
  const element = h("a", { ...attributes, href: href(changes) }, text);
  element.addEventListener("pointerdown", () => (element.href = href(changes)));
  element.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // opens another tab
    event.preventDefault();
    change(changes);
  });
  return element;
}

/** @param {() => void} listener is called now and after each change */
export function watch(listener) {
  changed = listener;
  addEventListener("popstate", () => {
    clearTimeout(saving);
    Object.assign(state, parse());
    listener();
  });
  listener();
}

/**
 * Makes a function that runs an action only if its arguments differ from the last ones.
 * @template {unknown[]} Arguments
 * @param {(...values: Arguments) => unknown} action
 * @returns {(...values: Arguments) => void}
 */
export function whenChanged(action) {
  /** @type {Arguments | undefined} */
  let last;
  return (...values) => {
    if (last?.every((value, i) => value === values[i])) return;
    last = values;
    action(...values);
  };
}
