// Where the time went, at a glance.

import { activityChart, parts } from "./activity.js";
import { get, sentence, session } from "./api.js";
import { card, figures, fill, h, later, meter, note, stacked, swatch } from "./dom.js";
import { bytes, count, duration, percent } from "./format.js";
import { kernelColumns, noKernels, totalTime } from "./kernels.js";
import { colorOf } from "./labels.js";
import { change, link, state, whenChanged } from "./state.js";
import { table } from "./table.js";

/** @import { Finding, Trace } from "./api.js" */

const topRows = 6;

/** @returns {import("./main.js").View} */
export function overviewView() {
  const element = h("div", { class: "page overview" });
  const show = whenChanged(
    /** @param {number} index */
    (index) => {
      const trace = session.traces[index];
      const findings = card(
        "Findings",
        h("code", { class: "note" }, "cltape check"),
        later(get("findings", { trace: index }), findingList),
      );
      const piles = [
        h("div", { class: "pile" }, kernelCard(trace), callCard(trace)),
        h("div", { class: "pile" }, findings, transferCard(trace)),
      ];
      fill(element, heading(trace), timeCard(trace), h("div", { class: "columns" }, piles));
    },
  );
  return { element, update: () => show(state.trace) };
}

/** @param {Trace} trace */
function heading({ header, summary }) {
  const command = header.command?.join(" ") ?? "";
  const about = [
    header.origin,
    ...new Set(summary.devices?.map((device) => device.name)),
    header.rank && `rank ${header.rank}`,
    header.host,
    new Date(header.start).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
  ];
  const replays = { faithful: "Faithfully", approximate: "Approximately" }[summary.replayable] ?? "No";
  const totals = figures([
    ["Run time", duration(summary.duration_ns)],
    ["Calls", count(summary.calls)],
    ["Launches", count(summary.launches)],
    ["Replays", replays],
  ]);
  totals.title = (summary.reasons ?? []).map(sentence).join("\n");
  return h(
    "header",
    {},
    h("div", {}, h("h1", { title: command }, command), note(about.filter(Boolean).join(" · "))),
    totals,
  );
}

/** @param {Trace} trace */
function timeCard(trace) {
  const { start, end, summary } = trace;
  const busy = parts.map((part) => trace.activity[part].reduce((a, b) => a + b));
  const complete = summary.timed_commands >= summary.commands;
  /** @type {(rows: {timed: number}[], commands: number) => boolean} */
  const partial = (rows, commands) => rows.reduce((sum, row) => sum + row.timed, 0) < commands;
  const all = [
    { name: "Kernels", color: "kernel", time: busy[0], partial: partial(trace.kernels, summary.launches) },
    {
      name: "Transfers",
      color: "transfer",
      time: busy[1],
      partial: partial(
        trace.transfers,
        trace.transfers.reduce((sum, row) => sum + row.count, 0),
      ),
    },
    { name: "Builds", color: "build", time: busy[2] },
    { name: complete ? "Idle" : "Idle or untimed", color: "idle", time: end - start - busy.reduce((a, b) => a + b) },
  ];
  const chart = activityChart([trace], { from: start, to: end });
  chart.element.addEventListener("click", (event) => {
    const [time, reach] = [chart.timeAt(event), (end - start) / 20];
    change({ view: "timeline", from: Math.round(time - reach), to: Math.round(time + reach) });
  });
  /** @param {{time: number, partial?: boolean}} part */
  const figure = ({ time, partial: some }) =>
    some && time === 0
      ? ["Not timed"]
      : [some && "≥ ", duration(time), h("span", { class: "note" }, ` ${percent(time / (end - start))}`)];
  return card(
    "Where the time went",
    note("Where they overlap, the first counts"),
    h(
      "dl",
      { class: "figures parts" },
      all.map((part) => h("div", {}, h("dt", {}, swatch(part.color), part.name), h("dd", {}, figure(part)))),
    ),
    h(
      "div",
      { class: "strips" },
      note("In all"),
      stacked(all),
      note("Over time"),
      h("div", { class: "activity", title: "Open the timeline here" }, chart.element),
      h(
        "p",
        { class: "note ends" },
        [0, 0.25, 0.5, 0.75, 1].map((part) => h("span", {}, part ? duration(start + part * (end - start)) : "Start")),
      ),
    ),
  );
}

/** @param {Trace} trace */
function kernelCard({ kernels }) {
  if (kernels.length === 0) return card("Top kernels", null, note(noKernels));
  return card(
    "Top kernels",
    link({ view: "kernels" }, kernels.length > topRows ? `All ${count(kernels.length)} kernels` : "Details"),
    table(kernelColumns, kernels.slice(0, topRows), { sort: "-Total" }),
  );
}

/**
 * @param {string} name of a function
 * @param {string} color
 */
const functionLink = (name, color) => link({ view: "calls", filter: name, call: -1 }, [swatch(color), name]);

/** @param {Trace} trace */
function transferCard({ transfers }) {
  if (transfers.length === 0) return null;
  const rows = table(
    [
      { title: "Function", kind: "name", cell: (row) => functionLink(row.name, "transfer") },
      { title: "Size", cell: (row) => bytes(row.bytes) },
      { title: "Total", cell: totalTime },
      { title: "Count", cell: (row) => count(row.count) },
      { title: "Rate", cell: (row) => (row.bytes_per_second ? `${bytes(row.bytes_per_second)}/s` : "–") },
    ],
    transfers.slice(0, topRows),
  );
  return card("Transfers", null, rows);
}

/** @param {Trace} trace */
function callCard({ calls, labels }) {
  /** @param {{name: string}} row */
  const color = ({ name }) =>
    colorOf({
      function: name,
      kernel: "",
      failed: false,
      kind: labels.find((label) => label.function === name)?.kind ?? "call",
    });
  const rows = table(
    [
      { title: "Function", kind: "name", cell: (row) => functionLink(row.name, color(row)) },
      { title: "", kind: "bar", cell: (row) => meter(row.share, color(row)) },
      { title: "Share", cell: (row) => percent(row.share) },
      { title: "Total", cell: (row) => duration(row.total_ns) },
      { title: "Calls", cell: (row) => count(row.count) },
      { title: "Median", cell: (row) => duration(row.median_ns) },
    ],
    calls.slice(0, topRows),
  );
  return card("Top calls on the host", link({ view: "calls", filter: "" }, "All calls"), rows);
}

/** @param {{findings: Finding[], skipped: string[]}} result */
function findingList({ findings, skipped }) {
  return [
    findings.length === 0
      ? note("No failed calls, leaks, races or slow patterns were found.")
      : h("ul", { class: "findings" }, findings.map(findingItem)),
    skipped.length > 0 && h("p", { class: "note skipped" }, `Not checked for ${skipped.join("; nor for ")}.`),
  ];
}

/** @param {Finding} finding */
function findingItem({ level, rule, call, message, hint, log, count: times, cost_ns }) {
  const extent = [times > 1 && `${count(times)} times`, cost_ns > 0 && `costs ${duration(cost_ns)}`]
    .filter(Boolean)
    .join(", ");
  const jump = call >= 0 && link({ view: "timeline", call, fit: 1 }, `Call ${count(call)}`);
  return h(
    "li",
    {},
    h(
      "div",
      {},
      h("span", { class: `badge ${level}` }, level),
      h("b", {}, rule),
      h("span", { class: "note" }, extent),
      jump,
    ),
    h("p", {}, sentence(message)),
    hint && note(sentence(hint)),
    log && h("pre", {}, h("code", {}, log)),
  );
}
