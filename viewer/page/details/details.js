// The panel under the timeline and the call list, which describes what is selected.

import { get, session } from "../api.js";
import { card, copyable, facts, failure, fill, h, later, meter, note, stacked, swatch } from "../dom.js";
import { bytes, count, duration, instant, percent } from "../format.js";
import { colorOf, titleOf } from "../labels.js";
import { link, state, whenChanged } from "../state.js";
import { table } from "../table.js";
import { contentsView } from "./contents.js";
import { sourceCard } from "./source.js";

/** @import { Argument, Detail, Contents, Share } from "../api.js" */

/** How long the timeline must rest before what is in view is summed up. */
const rest = 250;

/**
 * @param {(call: Detail | undefined) => void} [loaded] hears of the selected call
 * @param {() => {from: number, to: number}} [inView] the range to describe while nothing is selected
 */
export function details(loaded, inView) {
  const element = h("div", { class: "details" });
  let requests = new AbortController();

  const show = whenChanged(
    /** @type {(trace: number, call: number, from: number, to: number, chosen: boolean) => void} */
    (trace, call, from, to, chosen) => {
      requests.abort();
      requests = new AbortController();
      const { signal } = requests;
      /** @param {import("../dom.js").Child[]} cards */
      const replace = (cards) => signal.aborted || fill(element, cards);
      /** @param {unknown} error */
      const fail = (error) => replace([failure(error)]);

      if (call >= 0) {
        get("call", { trace, call }, signal).then((answer) => {
          if (signal.aborted) return;
          replace(callCards(trace, answer, signal));
          loaded?.(answer);
        }, fail);
        return;
      }
      loaded?.(undefined);
      if (to <= from) return;
      const sumUp = () =>
        get("range", { from, to }, signal).then((shares) => replace(rangeCards(shares, from, to, chosen)), fail);
      const timer = setTimeout(sumUp, element.querySelector("table") ? rest / (chosen ? 5 : 1) : 0);
      signal.addEventListener("abort", () => clearTimeout(timer));
    },
  );

  function update() {
    const chosen = state.rangeTo > state.rangeFrom;
    const range = chosen ? { from: state.rangeFrom, to: state.rangeTo } : inView?.();
    const { from, to } = state.call < 0 && inView && range ? range : { from: 0, to: 0 };
    show(state.trace, state.call, from, to, chosen);
  }
  return { element, update };
}

/**
 * @param {Share[]} shares
 * @param {number} from
 * @param {number} to
 * @param {boolean} chosen whether the user selected the range
 */
function rangeCards(shares, from, to, chosen) {
  /** @type {(what: string, device: boolean) => HTMLElement} */
  const side = (what, device) =>
    card(
      `${what} in ${chosen ? "the range" : "view"}`,
      chosen && note(`${duration(to - from)} from ${instant(from, (to - from) / 100)}`),
      shareTable(shares.filter((share) => share.device === device)),
    );
  return [side("Commands", true), side("Calls", false)];
}

/** @param {Share[]} shares */
function shareTable(shares) {
  if (shares.length === 0) return note("None.");
  const all = shares.reduce((sum, share) => sum + share.inside, 0) || 1;
  const title = (/** @type {Share} */ share) => titleOf(share, share.device);
  return table(
    [
      { title: "Name", kind: "name", key: title, cell: (share) => [swatch(colorOf(share)), title(share)] },
      { title: "", kind: "bar", cell: (share) => meter(share.inside / all, colorOf(share)) },
      { title: "Share", cell: (share) => percent(share.inside / all) },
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
  return [
    summaryCard(trace, call),
    card(
      "Arguments",
      null,
      later(launch, (list) => argumentList(trace, call, list)),
    ),
    sourceCard(trace, call.call),
  ];
}

/**
 * @param {number} trace
 * @param {Detail} call
 */
function summaryCard(trace, call) {
  const { labels } = session.traces[trace];
  const label = labels[call.label];
  const elsewhere =
    state.view === "calls"
      ? link({ view: "timeline", fit: 1 }, "Timeline")
      : link({ view: "calls", filter: "", thread: 0, failed: 0 }, "Call list");
  const links = h(
    "span",
    { class: "links" },
    call.launch >= 0 && link({ view: "kernels", kernel: label.kernel }, "Kernel"),
    elsewhere,
  );
  const length = call.device ? call.device.end - call.device.start : 0;
  const rate = length > 0 && call.bytes > 0 ? `, ${bytes((call.bytes * 1e9) / length)}/s` : "";
  const waits = call.waits.map(({ call: other, label: what, reason }) =>
    h("li", {}, link({ call: other }, titleOf(labels[what], true)), h("span", { class: "note" }, ` ${reason}`)),
  );
  const element = card(
    call.launch >= 0 ? label.kernel : label.function,
    links,
    call.device && stages(call, call.device, colorOf(label)),
    facts([
      ["Launch", call.launch >= 0 && count(call.launch)],
      [
        "Global size",
        call.global.join(" × ") + (call.offset.some(Boolean) ? `, offset ${call.offset.join(", ")}` : ""),
      ],
      ["Local size", call.launch >= 0 && (call.local.join(" × ") || "Left to the driver")],
      ["Size", call.bytes > 0 && bytes(call.bytes) + rate],
      ["Not timed", call.untimed],
      ["Queue", call.queue && h("div", { class: "clip", title: call.queue }, call.queue)],
      ["Waited for", waits.length > 0 && h("ul", {}, waits)],
      ["Call", `${count(call.call)}, on thread ${call.thread}`],
      ["On the host", `${duration(call.host.end - call.host.start)} at ${instant(call.host.start, 1000)}`],
      ["Result", call.launch < 0 && h("code", { class: label.failed && "error" }, call.result)],
    ]),
    call.extract && [h("h3", {}, "Extract it"), copyable(call.extract)],
    call.stack.length > 0 && [
      h("h3", {}, "Host stack"),
      h(
        "ol",
        { class: "stack" },
        call.stack.map((frame) =>
          h(
            "li",
            { title: frame.join(" ") },
            h("code", {}, frame[0], " ", h("span", { class: "note" }, frame[1].replace(/^.*\//, ""))),
          ),
        ),
      ),
    ],
    call.launch >= 0 &&
      call.stack.length === 0 && [
        h("h3", {}, "Host stack"),
        note("Record with ", h("code", {}, "--stacks"), " to see it."),
      ],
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
  const stretches = [
    { name: "Queued", time: submit - queued, color: "idle" },
    { name: "Submitted", time: start - submit, color: "call" },
    { name: "Running", time: end - start, color },
  ];
  const times = `Queued at ${instant(queued, 1)}\nSubmitted at ${instant(submit, 1)}\nStarted at ${instant(start, 1)}\nEnded at ${instant(end, 1)}`;
  return h(
    "div",
    { class: "stages", title: times },
    h(
      "dl",
      { class: "figures" },
      stretches.map((part) =>
        h("div", {}, h("dt", {}, swatch(part.color), part.name), h("dd", {}, duration(part.time))),
      ),
    ),
    stacked(stretches),
    h(
      "p",
      { class: "note ends" },
      h("span", {}, `Queued at ${instant(queued, (end - queued) / 100)}`),
      h("span", {}, `Ended at ${instant(end, (end - queued) / 100)}`),
    ),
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
      for (const other of element.querySelectorAll(".argument button"))
        other.ariaPressed = String(other === button && !opened.hidden);
      button.closest("li")?.after(opened);
      if (contents && !opened.hidden) fill(opened, contentsView(trace, call.call, argument, contents, call.global));
      opened.scrollIntoView({ block: "nearest" });
    });
    return button;
  };

  const noData = session.traces[trace].header.no_data;
  const rows = list.map((argument) =>
    h(
      "li",
      { class: "argument" },
      h("span", { class: "note" }, String(argument.index)),
      h(
        "code",
        { title: `${argument.type} ${argument.name}` },
        h("b", {}, argument.name),
        " ",
        h("span", { class: "note" }, argument.type),
      ),
      h(
        "code",
        { class: "value" },
        argument.value,
        argument.size > 0 && h("span", { class: "note" }, ` ${bytes(argument.size)}`),
      ),
      argument.memory &&
        !noData &&
        h("span", { class: "toggle" }, [
          opener(argument, "Before", argument.before, "The program uploaded nothing to it before this launch"),
          opener(argument, "After", argument.after, "The program did not read it back after this launch"),
        ]),
    ),
  );
  const element = h("ul", { class: "arguments" }, rows);
  return [element, noData && note("It was recorded with ", h("code", {}, "--no-data"), ", so it holds no contents.")];
}
