// The table of kernels, and the launches and source of the chosen one.

import { get, session } from "./api.js";
import { histogram, overTime } from "./charts.js";
import { sourceCard } from "./details/source.js";
import { card, empty, fill, h, later, meter, note, swatch } from "./dom.js";
import { clamp, count, duration, percent } from "./format.js";
import { kernelColor } from "./labels.js";
import { change, link, state, whenChanged } from "./state.js";
import { table } from "./table.js";

/** @import { Kernel, Launches, Trace } from "./api.js" */
/** @typedef {import("./table.js").Column<Kernel>} Column */

/**
 * A total, marked if it is estimated from a sample.
 * @param {{timed: number, total_ns: number, estimated: boolean}} row
 */
export const totalTime = ({ timed, total_ns, estimated }) =>
  timed === 0 ? "–" : `${estimated ? "~" : ""}${duration(total_ns)}`;

/**
 * @param {string} title
 * @param {"min_ns" | "median_ns" | "p99_ns" | "max_ns"} field
 * @returns {Column}
 */
const timeColumn = (title, field) => ({
  title,
  key: (kernel) => kernel[field],
  cell: (kernel) => (kernel.timed ? duration(kernel[field]) : "–"),
});

/**
 * The columns that the overview has too.
 * @type {Column[]}
 */
export const kernelColumns = [
  {
    title: "Kernel",
    kind: "name",
    key: ({ name }) => name.toLowerCase(),
    cell: ({ name }) => link({ view: "kernels", kernel: name }, [swatch(kernelColor(name)), name], { title: name }),
  },
  { title: "", kind: "bar", cell: (kernel) => meter(kernel.share, kernelColor(kernel.name)) },
  { title: "Share", cell: (kernel) => (kernel.timed ? percent(kernel.share) : "–") },
  { title: "Total", key: (kernel) => kernel.total_ns, cell: totalTime },
  { title: "Launches", key: (kernel) => kernel.launches, cell: (kernel) => count(kernel.launches) },
  timeColumn("Median", "median_ns"),
];

/** @type {Column[]} */
const columns = [
  ...kernelColumns,
  timeColumn("Min", "min_ns"),
  timeColumn("99%", "p99_ns"),
  timeColumn("Max", "max_ns"),
  { title: "Local size", cell: (kernel) => kernel.local_size.replaceAll("x", " × ") },
];

export const noKernels = "The program made OpenCL calls, but launched no kernel.";

/** @returns {import("./main.js").View} */
export function kernelsView() {
  const list = h("div", { class: "list" });
  const chosen = h("div", { class: "chosen" });
  const element = h("div", { class: "kernels" });
  const current = () =>
    session.traces[state.trace].kernels.find(({ name }) => name === state.kernel) ??
    session.traces[state.trace].kernels[0];

  const showList = whenChanged(
    /** @param {Trace} trace */
    (trace) => {
      if (trace.kernels.length === 0)
        return fill(element, empty("No kernels", noKernels, " ", link({ view: "calls" }, "See its calls")));
      const options = {
        sort: state.sort || "-Total",
        /** @param {string} sort */
        sorted: (sort) => change({ sort }),
        /** @type {(kernel: Kernel, row: HTMLElement) => void} */
        decorate(kernel, row) {
          row.dataset.kernel = kernel.name;
          row.ariaCurrent = String(kernel === current());
          row.addEventListener("click", () => change({ kernel: kernel.name }));
        },
      };
      fill(list, table(columns, trace.kernels, options));
      fill(element, list, chosen);
    },
  );

  const rows = () => [.../** @type {NodeListOf<HTMLElement>} */ (list.querySelectorAll("[data-kernel]"))];
  const showKernel = whenChanged(
    /** @param {Kernel | undefined} kernel */
    (kernel) => {
      if (!kernel) return;
      for (const row of rows()) row.ariaCurrent = String(row.dataset.kernel === kernel.name);
      list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
      fill(
        chosen,
        later(get("kernel", { trace: state.trace, name: kernel.name }), (launches) => describe(kernel, launches)),
      );
    },
  );

  return {
    element,
    update() {
      showList(session.traces[state.trace]);
      showKernel(current());
    },
    key({ key }) {
      const by = { ArrowDown: 1, ArrowUp: -1 }[key];
      const all = rows();
      if (by) all[clamp(all.findIndex((row) => row.ariaCurrent === "true") + by, 0, all.length - 1)]?.click();
      return Boolean(by);
    },
  };
}

/**
 * @param {Kernel} kernel
 * @param {Launches} launches
 */
function describe(kernel, launches) {
  /**
   * @param {string} text
   * @param {number} call
   */
  const jump = (text, call) => link({ view: "timeline", call, fit: 1 }, text, { class: "button" });
  const { bins, slices } = launches;
  return [
    h(
      "header",
      {},
      h("h1", {}, kernel.name),
      bins && jump("Slowest launch", launches.slowest),
      jump("First launch", launches.first),
      link({ view: "calls", filter: kernel.name, call: -1 }, "Calls", { class: "button" }),
    ),
    bins && slices
      ? h(
          "div",
          { class: "charts" },
          card(
            "Histogram",
            note(launches.logarithmic ? "Launches by duration, on a log scale" : "Launches by duration"),
            h("div", { class: "chart" }, histogram(bins, launches.logarithmic)),
          ),
          card("Duration over time", note("Mean and range"), h("div", { class: "chart" }, overTime(slices))),
        )
      : card("No times", null, note("No launch of this kernel was timed.")),
    sourceCard(state.trace, launches.first),
  ];
}
