// The panel under the timeline and the call list, which describes what is selected.

import { get, session } from "../api.js";
import { card, copyable, facts, fill, h, later, meter, note, swatch } from "../dom.js";
import { bytes, count, duration, instant, percent } from "../format.js";
import { colorOf, titleOf } from "../labels.js";
import { href, state, whenChanged } from "../state.js";
import { table } from "../table.js";
import { contentsView } from "./contents.js";
import { sourceCard } from "./source.js";

/** @import { Argument, Detail, Contents, Share } from "../api.js" */

/** @param {(call: Detail | undefined) => void} [loaded] hears of the selected call */
export function details(loaded) {
  const element = h("div", { class: "details" });
  let requests = new AbortController();

  const show = whenChanged(
    /** @type {(trace: number, call: number, from: number, to: number) => void} */
    (trace, call, from, to) => {
      requests.abort();
      requests = new AbortController();
      const { signal } = requests;
      if (call < 0) {
        loaded?.(undefined);
        return fill(element, to > from ? rangeCards(from, to, signal) : hints());
      }
      const describe = (/** @type {Detail} */ answer) => {
        if (!signal.aborted) loaded?.(answer);
        return callCards(trace, answer, signal);
      };
      fill(element, later(get("call", { trace, call }, signal), describe));
    },
  );
  return { element, update: () => show(state.trace, state.call, state.rangeFrom, state.rangeTo) };
}

function hints() {
  /** @type {(key: string, text: string) => HTMLElement} */
  const hint = (key, text) => h("span", {}, h("kbd", {}, key), ` ${text}`);
  return h(
    "div",
    { class: "empty hints" },
    h("h2", {}, "Select a kernel to see its arguments, data and source"),
    h("p", {}, hint("Wheel", "zooms"), hint("Drag", "pans"), hint("Shift + drag", "measures a range"), hint("?", "lists the keys")),
  );
}

/**
 * @param {number} from
 * @param {number} to
 * @param {AbortSignal} signal
 */
function rangeCards(from, to, signal) {
  const shares = get("range", { from, to }, signal);
  /** @type {(title: string, device: boolean) => HTMLElement} */
  const side = (title, device) =>
    card(title, note(`${duration(to - from)} from ${instant(from, (to - from) / 100)}`), later(shares, (all) => shareTable(all.filter((share) => share.device === device), to - from)));
  return [side("Commands in the range", true), side("Calls in the range", false)];
}

/**
 * @param {Share[]} shares
 * @param {number} length of the range
 */
function shareTable(shares, length) {
  if (shares.length === 0) return note("None.");
  const title = (/** @type {Share} */ share) => titleOf(share, share.device);
  return table(
    [
      { title: "Name", kind: "name", key: title, cell: (share) => [swatch(colorOf(share)), title(share)] },
      { title: "", kind: "bar", cell: (share) => meter(Math.min(share.inside / length, 1), colorOf(share)) },
      { title: "Of range", cell: (share) => percent(share.inside / length) },
      { title: "Time", key: (share) => share.inside, cell: (share) => duration(share.inside) },
      { title: "Count", key: (share) => share.count, cell: (share) => count(share.count) },
      { title: "Longest", key: (share) => share.longest, cell: (share) => duration(share.longest) },
    ],
    shares,
    { sort: "-Time" },
  );
}

/**
 * @param {number} trace
 * @param {Detail} call
 * @param {AbortSignal} signal
 */
function callCards(trace, call, signal) {
  if (call.launch < 0) return [summaryCard(trace, call), card("Arguments", null, h("code", {}, facts(call.arguments)))];
  const launch = get("arguments", { trace, call: call.call }, signal);
  return [summaryCard(trace, call), card("Arguments", null, later(launch, (list) => argumentList(trace, call, list))), sourceCard(trace, call.call)];
}

/**
 * @param {number} trace
 * @param {Detail} call
 */
function summaryCard(trace, call) {
  const { labels } = session.traces[trace];
  const label = labels[call.label];
  const elsewhere = state.view === "calls" ? h("a", { href: href({ view: "timeline", fit: 1 }) }, "Timeline") : h("a", { href: href({ view: "calls", filter: "", thread: 0, failed: 0 }) }, "Call list");
  const links = h("span", { class: "links" }, call.launch >= 0 && h("a", { href: href({ view: "kernels", kernel: label.kernel }) }, "Kernel"), elsewhere);
  const length = call.device ? call.device.end - call.device.start : 0;
  const rate = length > 0 && call.bytes > 0 ? `, ${bytes((call.bytes * 1e9) / length)}/s` : "";
  const waits = call.waits.map(({ call: other, label: what, reason }) => h("li", {}, h("a", { href: href({ call: other }) }, titleOf(labels[what], true)), h("span", { class: "note" }, ` ${reason}`)));
  const element = card(
    call.launch >= 0 ? label.kernel : label.function,
    links,
    call.device && stages(call, call.device, colorOf(label)),
    facts([
      ["Launch", call.launch >= 0 && count(call.launch)],
      ["Global size", call.global.join(" × ") + (call.offset.some(Boolean) ? `, offset ${call.offset.join(", ")}` : "")],
      ["Local size", call.launch >= 0 && (call.local.join(" × ") || "Left to the driver")],
      ["Size", call.bytes > 0 && bytes(call.bytes) + rate],
      ["Not timed", call.untimed],
      ["Queue", call.queue],
      ["Waited for", waits.length > 0 && h("ul", {}, waits)],
      ["Call", `${count(call.call)} on thread ${call.thread}, ${duration(call.host.end - call.host.start)} from ${instant(call.host.start, 1000, 1e9)}`],
      ["Result", call.launch < 0 && h("code", { class: label.failed && "error" }, call.result)],
    ]),
    call.extract && [h("h3", {}, "Extract it"), copyable(call.extract)],
    call.stack.length > 0 && [h("h3", {}, "Host stack"), h("ol", { class: "stack" }, call.stack.map((frame) => h("li", {}, h("code", {}, frame))))],
    call.launch >= 0 && call.stack.length === 0 && [h("h3", {}, "Host stack"), note("Record with ", h("code", {}, "--stacks"), " to see where it was enqueued.")],
  );
  element.classList.add("summary");
  return element;
}

/**
 * The times of a command's four stages, and a bar of the three stretches between them.
 * @param {Detail} call
 * @param {import("../api.js").Place} device
 * @param {string} color
 */
function stages({ queued, submit }, { start, end }, color) {
  const stretches = /** @type {const} */ ([
    ["Queued", queued, submit, "idle"],
    ["Submitted", submit, start, "call"],
    ["Running", start, end, color],
  ]);
  const times = `Queued at ${instant(queued, 1)}\nSubmitted at ${instant(submit, 1)}\nStarted at ${instant(start, 1)}\nEnded at ${instant(end, 1)}`;
  return h(
    "div",
    { class: "stages", title: times },
    h("dl", { class: "figures" }, stretches.map(([name, from, to, shade]) => h("div", {}, h("dt", {}, swatch(shade), name), h("dd", {}, duration(to - from))))),
    h("div", { class: "stacked" }, stretches.map(([, from, to, shade]) => h("i", { style: `flex: ${(100 * (to - from)) / (end - queued || 1)}; background: var(--${shade})` }))),
    h("p", { class: "note ends" }, h("span", {}, `Queued at ${instant(queued, (end - queued) / 100)}`), h("span", {}, `Ended at ${instant(end, (end - queued) / 100)}`)),
  );
}

/**
 * @param {number} trace
 * @param {Detail} call
 * @param {Argument[]} list
 */
function argumentList(trace, call, list) {
  if (list.length === 0) return note("The kernel takes no arguments.");
  const opened = h("li", { hidden: true });

  /** @type {(argument: Argument, text: string, contents: Contents | null, absent: string) => HTMLElement} */
  const opener = (argument, text, contents, absent) => {
    const button = h("button", { "aria-pressed": "false", disabled: !contents, title: !contents && absent }, text);
    button.addEventListener("click", () => {
      opened.hidden = button.ariaPressed === "true";
      for (const other of element.querySelectorAll(".argument button")) other.ariaPressed = String(other === button && !opened.hidden);
      button.closest("li")?.after(opened);
      if (contents && !opened.hidden) fill(opened, contentsView(trace, call.call, argument, contents, call.global));
    });
    return button;
  };

  const noData = session.traces[trace].header.no_data;
  const rows = list.map((argument) =>
    h(
      "li",
      { class: "argument" },
      h("span", { class: "note" }, String(argument.index)),
      h("code", { title: `${argument.type} ${argument.name}` }, h("b", {}, argument.name), " ", h("span", { class: "note" }, argument.type)),
      h("code", { class: "value" }, argument.value, argument.size > 0 && h("span", { class: "note" }, ` ${bytes(argument.size)}`)),
      argument.memory && !noData && h("span", { class: "toggle" }, [
        opener(argument, "Before", argument.before, "The program uploaded nothing to it before this launch"),
        opener(argument, "After", argument.after, "The program did not read it back after this launch"),
      ]),
    ),
  );
  const element = h("ul", { class: "arguments" }, rows);
  return [element, noData && note("It was recorded with ", h("code", {}, "--no-data"), ", so it holds no contents.")];
}
