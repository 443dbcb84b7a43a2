// Tables that sort by a column, and show long lists a part at a time.

import { fill, h } from "./dom.js";
import { count } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => import("./dom.js").Child | import("./dom.js").Child[]} cell
 * @property {(row: Row) => number | string} [key] makes the column sortable
 * @property {"name" | "bar"} [kind] figures if neither
 */

/** More rows than this at once would make a table slow to appear. */
const rowsAtOnce = 200;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {object} options
 * @param {string} [options.sort] the title of the column to sort by, after "-" for descending order
 * @param {(sort: string) => void} [options.sorted] hears of the user's choice of order
 * @param {(row: Row, element: HTMLElement) => void} [options.decorate]
 */
export function table(columns, rows, { sort = "", sorted, decorate } = {}) {
  const body = h("tbody");
  let shown = rowsAtOnce;

  /** @param {Column<Row>} column */
  function sortBy({ title, kind }) {
    const [first, second] = kind === "name" ? [title, `-${title}`] : [`-${title}`, title];
    sort = sort === first ? second : first;
    sorted?.(sort);
    show();
  }

  const heads = columns.map((column) =>
    h(
      "th",
      { class: column.kind ?? "figure", scope: "col" },
      column.key ? h("button", { onclick: () => sortBy(column) }, column.title) : column.title,
    ),
  );

  /** @param {Row} row */
  function line(row) {
    const element = h(
      "tr",
      {},
      columns.map((column) => h("td", { class: column.kind ?? "figure" }, column.cell(row))),
    );
    decorate?.(row, element);
    return element;
  }

  function showMore() {
    shown += 5 * rowsAtOnce;
    show();
  }

  function show() {
    const sign = sort.startsWith("-") ? -1 : 1;
    const by = columns.findIndex((column) => column.title === sort.replace(/^-/, ""));
    const key = columns[by]?.key;
    heads.forEach((head, i) => (head.ariaSort = key && i === by ? (sign < 0 ? "descending" : "ascending") : null));
    const ordered = key ? [...rows].sort((a, b) => sign * (Number(key(a) > key(b)) - Number(key(a) < key(b)))) : rows;
    const more = h("button", { onclick: showMore }, `Show more (${count(rows.length - shown)} left)`);
    fill(
      body,
      ordered.slice(0, shown).map(line),
      rows.length > shown && h("tr", {}, h("td", { colspan: columns.length }, more)),
    );
  }

  show();
  return h("table", {}, h("thead", {}, h("tr", {}, heads)), body);
}
