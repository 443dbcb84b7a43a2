// Two traces side by side, kernel by kernel.

import { get, session } from "./api.js";
import { card, facts, fill, h, later, note, select } from "./dom.js";
import { count, duration, percent, plural } from "./format.js";
import { totalTime } from "./kernels.js";
import { change, link, state, whenChanged } from "./state.js";
import { table } from "./table.js";

/** @import { Change, Side } from "./api.js" */

/** @returns {import("./main.js").View} */
export function compareView() {
  const element = h("div", { class: "page compare" });
  const show = whenChanged(
    /** @type {(a: number, b: number) => void} */
    (a, b) => {
      const sides = [side("A", a, (trace) => change({ trace, call: -1 })), side("B", b, (other) => change({ other }))];
      const kernels = later(get("compare", { trace: a, other: b }), (rows) => changeTable(rows, a, b));
      fill(
        element,
        h("div", { class: "columns" }, sides),
        card("Kernels", note("The ratio is B’s median time for a launch over A’s"), kernels),
      );
    },
  );
  const other = () => (session.traces[state.other] ? state.other : (state.trace + 1) % session.traces.length);
  return { element, update: () => show(state.trace, other()) };
}

/**
 * @param {string} letter
 * @param {number} index
 * @param {(index: number) => void} choose
 */
function side(letter, index, choose) {
  const { summary, header, kernels } = session.traces[index];
  const timed = kernels.some((kernel) => kernel.timed > 0);
  return card(
    letter,
    select(
      `Trace ${letter}`,
      session.traces.map(({ name }, i) => [String(i), name]),
      String(index),
      (value) => choose(Number(value)),
    ),
    facts([
      ["Program", header.origin ?? header.command?.join(" ")],
      ["Device", summary.devices?.map((device) => `${device.name}, driver ${device.driver}`).join("; ")],
      [
        "Kernel time",
        `${timed ? duration(kernels.reduce((sum, kernel) => sum + kernel.total_ns, 0)) : "Not measured"} in ${plural(summary.launches, "launch")}`,
      ],
      ["Run time", duration(summary.duration_ns)],
    ]),
  );
}

/**
 * @param {Change} row
 * @returns {number} 0 if either side has no time
 */
const ratio = (row) => (row.before.timed && row.after.timed ? 1 + row.change : 0);

const verdicts = {
  slower: "B is slower",
  faster: "B is faster",
  same: "Within the noise",
  added: "Only in B",
  removed: "Only in A",
  untimed: "Not timed",
};

/**
 * @param {string} title
 * @param {(side: Side) => number} key
 * @param {(side: Side) => string} cell
 * @returns {import("./table.js").Column<Change>[]}
 */
const both = (title, key, cell) => [
  { title: `${title} A`, key: (row) => key(row.before), cell: (row) => cell(row.before) },
  { title: `${title} B`, key: (row) => key(row.after), cell: (row) => cell(row.after) },
];

/**
 * @param {Change[]} rows
 * @param {number} a
 * @param {number} b
 */
function changeTable(rows, a, b) {
  if (rows.length === 0) return note("Neither trace launches a kernel.");
  const doublings = (/** @type {Change} */ row) => Math.abs(Math.log2(ratio(row) || 1));
  const widest = rows.reduce((most, row) => Math.max(most, doublings(row)), 1);

  /** @param {Change} row */
  function bar(row) {
    const style = `${ratio(row) > 1 ? "left" : "right"}: 50%; width: ${(50 * doublings(row)) / widest}%`;
    return h("span", { class: "diverging" }, h("i", { class: row.trend, style }));
  }

  /** @param {Change} row */
  function verdict(row) {
    const changed = row.trend === "slower" || row.trend === "faster";
    return h(
      "span",
      { class: !changed && "note", title: ratio(row) > 0 && `The noise is ${percent(row.noise)}` },
      verdicts[row.trend],
    );
  }

  /** @param {Change} row */
  const name = (row) =>
    link({ view: "kernels", trace: row.trend === "added" ? b : a, kernel: row.name, call: -1 }, row.name);
  return table(
    [
      { title: "Kernel", kind: "name", key: (row) => row.name, cell: name },
      ...both(
        "Launches",
        (times) => times.launches,
        (times) => count(times.launches),
      ),
      ...both("Total", (times) => times.total_ns, totalTime),
      ...both(
        "Median",
        (times) => times.typical_ns,
        (times) => (times.timed ? duration(times.typical_ns) : "–"),
      ),
      {
        title: "Median ratio",
        key: ratio,
        cell: (row) => (ratio(row) ? h("b", {}, `${Number(ratio(row).toPrecision(3))}×`) : "–"),
      },
      { title: "", kind: "bar", cell: bar },
      { title: "", cell: verdict },
    ],
    rows,
    { sort: state.sort || "-Total A", sorted: (sort) => change({ sort }) },
  );
}
