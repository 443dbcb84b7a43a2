// A kernel's source, highlighted and opened at its definition.

import { get } from "../api.js";
import { card, fill, h, later, note, select } from "../dom.js";
import { count } from "../format.js";
import { highlight } from "./highlight.js";

/** @import { Source } from "../api.js" */

/** Generated sources run to many thousands of lines, which would be slow to lay out at once. */
const linesAtOnce = 600;

/**
 * @param {number} trace
 * @param {number} call a launch of the kernel
 */
export function sourceCard(trace, call) {
  const menu = h("span");
  const body = h("div", { class: "body" });

  /** @param {number} file or -1 for the one that defines the kernel */
  function load(file) {
    const show = (/** @type {Source} */ source) => {
      const names = source.files.map((name, i) => /** @type {[string, string]} */ ([String(i), name]));
      if (file < 0 && names.length > 1)
        fill(
          menu,
          select("File", names, String(source.file), (value) => load(Number(value))),
        );
      return [
        source.options && h("code", { class: "options note", title: "Build options" }, source.options),
        source.missing && note(source.missing),
        source.text && listing(source),
      ];
    };
    fill(body, later(get("source", { trace, call, file }), show));
  }

  load(-1);
  const element = card("Source", menu, body);
  element.classList.add("source");
  return element;
}

/** @param {Source} source */
function listing({ text, line }) {
  const length = text.trimEnd().split("\n").length;
  const element = h("div", { class: "listing", tabindex: 0, role: "region", "aria-label": "Source" });

  /**
   * @param {number} first
   * @param {number} end
   * @param {number} top the line to scroll to
   */
  function show(first, end, top) {
    [first, end] = [Math.max(first, 0), Math.min(end, length)];
    const lines = highlight(text, first, end);
    lines[line - 1 - first]?.classList.add("defined");
    fill(
      element,
      first > 0 &&
        h("button", { onclick: () => show(first - 4 * linesAtOnce, end, first) }, `${count(first)} earlier lines`),
      h("pre", {}, lines),
      end < length &&
        h("button", { onclick: () => show(first, end + 4 * linesAtOnce, end) }, `${count(length - end)} later lines`),
    );
    requestAnimationFrame(() => (element.scrollTop = top > 3 ? (lines[top - 3 - first]?.offsetTop ?? 0) : 0));
  }

  show(line - linesAtOnce / 3, line + linesAtOnce, line);
  return element;
}
