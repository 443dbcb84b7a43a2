// Two traces side by side, kernel by kernel.

import { session } from "./api.js";
import { card, facts, fill, h, note, select } from "./dom.js";
import { count, duration, plural } from "./format.js";
import { change, link, state, whenChanged } from "./state.js";
import { table } from "./table.js";

/** @import { Kernel, Trace } from "./api.js" */
/** @typedef {{name: string, a?: Kernel, b?: Kernel, ratio: number}} Pair */

/** Ratios this near to 1 are within what two runs of one program differ by. */
const noise = 1.05;

/** @returns {import("./main.js").View} */
export function compareView() {
  const element = h("div", { class: "page compare" });
  const show = whenChanged(
    /** @type {(a: number, b: number) => void} */
    (a, b) => {
      const pairs = pair(session.traces[a], session.traces[b]);
      fill(
        element,
        h(
          "div",
          { class: "columns" },
          side("A", a, (trace) => change({ trace, call: -1 })),
          side("B", b, (other) => change({ other })),
        ),
        card(
          "Kernels",
          note("The ratio is B’s median time for a launch over A’s"),
          pairs.length > 0 ? pairTable(pairs, a, b) : note("Neither trace launches a kernel."),
        ),
      );
    },
  );
  return {
    element,
    update: () =>
      show(state.trace, session.traces[state.other] ? state.other : (state.trace + 1) % session.traces.length),
  };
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
 * @param {Trace} a
 * @param {Trace} b
 * @returns {Pair[]} with a ratio of 0 where either side has no time
 */
function pair(a, b) {
  const [inA, inB] = [a, b].map(({ kernels }) => new Map(kernels.map((kernel) => [kernel.name, kernel])));
  return [...new Set([...inA.keys(), ...inB.keys()])].map((name) => {
    const sides = { a: inA.get(name), b: inB.get(name) };
    return {
      name,
      ...sides,
      ratio: sides.a?.median_ns && sides.b?.median_ns ? sides.b.median_ns / sides.a.median_ns : 0,
    };
  });
}

/**
 * @param {Pair[]} pairs
 * @param {number} a
 * @param {number} b
 */
function pairTable(pairs, a, b) {
  const widest = pairs.reduce((most, { ratio }) => Math.max(most, ratio && Math.abs(Math.log2(ratio))), 1);

  /**
   * @param {string} title
   * @param {"launches" | "total_ns" | "median_ns"} field
   * @returns {import("./table.js").Column<Pair>[]}
   */
  const both = (title, field) =>
    /** @type {const} */ (["a", "b"]).map((which) => ({
      title: `${title} ${which.toUpperCase()}`,
      key: (row) => row[which]?.[field] ?? 0,
      cell(row) {
        const kernel = row[which];
        return field === "launches" ? count(kernel?.launches ?? 0) : kernel?.timed ? duration(kernel[field]) : "–";
      },
    }));

  /** @param {Pair} row */
  function bar({ ratio }) {
    const size = ratio && (50 * Math.abs(Math.log2(ratio))) / widest;
    return h(
      "span",
      { class: "diverging" },
      h("i", { class: ratio > 1 ? "slower" : "faster", style: `width: ${size}%` }),
    );
  }

  return table(
    [
      {
        title: "Kernel",
        kind: "name",
        key: (row) => row.name,
        cell: (row) => link({ view: "kernels", trace: row.a ? a : b, kernel: row.name }, row.name),
      },
      ...both("Launches", "launches"),
      ...both("Total", "total_ns"),
      ...both("Median", "median_ns"),
      {
        title: "Ratio",
        key: (row) => row.ratio,
        cell: (row) => (row.ratio ? h("b", {}, `${row.ratio.toPrecision(3)}×`) : "–"),
      },
      { title: "", kind: "bar", cell: bar },
      { title: "B is", cell: verdict },
    ],
    pairs,
    { sort: state.sort || "-Total A", sorted: (sort) => change({ sort }) },
  );
}

/** @param {Pair} row */
function verdict({ a, b, ratio }) {
  if (!a || !b) return h("span", { class: "note" }, a ? "without it" : "alone with it");
  if (ratio === 0) return h("span", { class: "note" }, "not comparable");
  return ratio > noise ? "slower" : ratio < 1 / noise ? "faster" : h("span", { class: "note" }, "about equal");
}
