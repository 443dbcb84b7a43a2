// The list of calls, of which only the rows on screen exist in the page.

import { get, latest, session } from "./api.js";
import { details } from "./details/details.js";
import { empty, fill, h, searchField, select, swatch } from "./dom.js";
import { clamp, count, duration, instant, plural } from "./format.js";
import { colorOf } from "./labels.js";
import { change, state, whenChanged } from "./state.js";

/** @import { CallPage, Line } from "./api.js" */

const rowHeight = 26;
/** Browsers limit an element's height, so in a long list the scroll bar only says roughly where to be. */
const tallest = 4e6;

/** @returns {import("./main.js").View} */
export function callsView() {
  /** @type {CallPage} */
  let page = { total: 0, first: 0, rows: [] };
  let first = 0;
  let ownScroll = 0;
  /** The row to select once it has arrived. */
  let wanted = -1;

  const rows = h("div", { class: "rows", role: "listbox", "aria-label": "Calls" });
  const scroller = h("div", { class: "scroller", tabindex: 0 }, rows);
  const total = h("span", { class: "note", role: "status" });
  const panel = details();

  const fitting = () => Math.max(1, Math.floor(scroller.clientHeight / rowHeight));
  const lastFirst = () => Math.max(0, page.total - fitting());
  const scrollRange = () => Math.max(1, scroller.scrollHeight - scroller.clientHeight);

  const filters = () => ({ trace: state.trace, search: state.filter, thread: state.thread, failed: state.failed });

  const request = latest(
    /** @param {ReturnType<typeof filters> & ({first: number} | {around: number})} where */
    (where) => get("calls", { count: fitting(), ...where }),
    (answer, where) => {
      // An answer to an earlier filter would show a count, and take keys, that are about to be wrong.
      if (JSON.stringify({ ...where, ...filters() }) !== JSON.stringify(where)) return;
      page = answer;
      scroller.style.setProperty("--full", `${Math.min(page.total * rowHeight, tallest)}px`);
      if ("around" in where) moveTo(page.first);
      const row = page.rows[wanted - page.first];
      if (row) wanted = -1;
      if (row) change({ call: row.call });
      else showRows();
    },
  );

  /** @param {{first: number} | {around: number}} where */
  const load = (where) => request({ ...filters(), ...where });

  /** @param {number} row */
  function moveTo(row) {
    first = clamp(row, 0, lastFirst());
    scroller.scrollTop = (first / Math.max(1, lastFirst())) * scrollRange();
    ownScroll = scroller.scrollTop;
  }

  function showRows() {
    const all = session.traces[state.trace].summary.calls;
    total.textContent = page.total === all ? plural(all, "call") : `${count(page.total)} of ${plural(all, "call")}`;
    fill(
      rows,
      page.rows.map(line),
      page.total === 0 && empty("No call matches", "The filter looks at the names of functions and kernels."),
    );
  }

  scroller.addEventListener("scroll", () => {
    if (scroller.scrollTop === ownScroll) return;
    ownScroll = -1;
    first = Math.round((scroller.scrollTop / scrollRange()) * lastFirst());
    load({ first });
  });

  let rolled = 0;
  /** @param {WheelEvent} event */
  function wheel(event) {
    event.preventDefault();
    rolled += event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY / rowHeight : event.deltaY;
    moveTo(first + Math.trunc(rolled));
    rolled %= 1;
    load({ first });
  }
  scroller.addEventListener("wheel", wheel, { passive: false });
  new ResizeObserver(
    () =>
      scroller.isConnected && load({ around: state.call >= 0 ? state.call : (page.rows[fitting() >> 1]?.call ?? 0) }),
  ).observe(scroller);

  /** @param {number} by rows */
  function moveSelection(by) {
    const at = page.rows.findIndex((row) => row.call === state.call);
    const from = wanted >= 0 ? wanted : at >= 0 ? page.first + at : first - Math.sign(by);
    wanted = clamp(from + by, 0, page.total - 1);
    moveTo(clamp(first, wanted - fitting() + 1, wanted));
    load({ first });
  }

  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowDown: () => moveSelection(1),
    ArrowUp: () => moveSelection(-1),
    PageDown: () => moveSelection(fitting()),
    PageUp: () => moveSelection(-fitting()),
    End: () => moveSelection(page.total + 1),
    Home: () => moveSelection(-page.total - 1),
    Escape: () => change({ call: -1 }),
  };

  const search = searchField("Filter by function or kernel", (filter) => change({ filter }));
  const threads = h("span");
  const failed = h("button", { onclick: () => change({ failed: 1 - state.failed }) }, "Failed only");
  const refilter = whenChanged(
    /** @type {(trace: number, filter: string, thread: number, onlyFailed: number) => void} */
    (trace, filter, thread, onlyFailed) => {
      const options = session.tracks
        .filter((track) => track.trace === trace && !track.device)
        .map((track) => /** @type {[string, string]} */ ([String(track.id), track.name]));
      if (!threads.contains(document.activeElement)) {
        fill(
          threads,
          select("Thread", [["0", "All threads"], ...options], String(thread), (id) => change({ thread: Number(id) })),
        );
      }
      search.value = filter;
      failed.ariaPressed = String(onlyFailed > 0);
      total.textContent = "";
      wanted = -1;
      page = { total: 0, first: 0, rows: [] };
      load({ around: Math.max(0, state.call) });
    },
  );

  const head = h(
    "div",
    { class: "row head" },
    ["Call", "Start", "Duration", "Thread", "Function", "Result"].map((title) => h("span", {}, title)),
  );
  return {
    element: h(
      "div",
      { class: "calls" },
      h("div", { class: "toolbar" }, search, threads, failed, total),
      head,
      scroller,
      panel.element,
    ),
    update() {
      refilter(state.trace, state.filter, state.thread, state.failed);
      if (page.total > 0) showRows();
      panel.element.hidden = state.call < 0;
      panel.update();
    },
    key(event) {
      keys[event.key]?.();
      return event.key in keys;
    },
  };
}

/** @param {Line} row */
function line(row) {
  const label = session.traces[state.trace].labels[row.label];
  return h(
    "div",
    {
      class: "row",
      role: "option",
      "aria-selected": String(row.call === state.call),
      onclick: () => change({ call: row.call }),
    },
    h("span", { class: "note" }, count(row.call)),
    h("span", {}, instant(row.host.start, 1000, 1e9)),
    h("span", {}, duration(row.host.end - row.host.start)),
    h("span", { class: "note" }, String(row.thread)),
    h("code", {}, swatch(colorOf(label)), h("b", {}, label.function), h("span", { class: "note" }, `(${row.text})`)),
    h("code", { class: label.failed ? "error" : "note" }, row.result),
  );
}
