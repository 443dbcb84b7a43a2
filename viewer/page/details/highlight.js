// Colours OpenCL C.

import { h } from "../dom.js";

/** @param {string} list of patterns, apart by spaces */
const anyWord = (list) => String.raw`\b(?:${list.trim().split(/\s+/).join("|")})\b`;

const scalar = "(?:u?char|u?short|u?int|u?long|half|float|double)";
const types = String.raw`${scalar}(?:2|3|4|8|16)? atomic_${scalar} atomic_flag void bool unsigned signed
  size_t ptrdiff_t u?intptr_t image[123]d\w*_t sampler_t event_t`;
const keywords = `(?:__)?(?:kernel|global|local|constant|private|generic|read_only|write_only|read_write)
  __attribute__ break case const continue default do else enum extern for goto if inline pipe restrict return
  sizeof static struct switch typedef union volatile while`;
const builtins = String.raw`get_(?:global|local|group|num|work|sub_group|image)_\w+ (?:work_group_|sub_group_)?barrier
  (?:read|write)_image\w+ atom(?:ic)?_\w+ CLK_\w+`;

// No pattern can fail after a long scan, so the time is linear even in a source made to be slow.
const token = new RegExp(
  Object.entries({
    comment: String.raw`//.*|/\*[^]*?(?:\*/|$)`,
    string: String.raw`"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?`,
    directive: String.raw`#[ \t]*\w*`,
    number: String.raw`\b\d[\w.]*`,
    keyword: anyWord(keywords),
    type: anyWord(types),
    builtin: anyWord(builtins),
    plain: String.raw`\w+|[^\w/"'#]+|/`,
  })
    .map(([kind, pattern]) => `(?<${kind}>${pattern})`)
    .join("|"),
  "g",
);

/**
 * Returns an element for each of a range of lines, counted from 0.
 * @param {string} source
 * @param {number} first
 * @param {number} end
 */
export function highlight(source, first, end) {
  const lines = Array.from({ length: end - first }, (_, i) => h("div", { "data-line": first + i + 1 }));
  let line = -first;
  for (const { 0: text, groups = {} } of source.matchAll(token)) {
    text.split(/\r?\n/).forEach((piece, i) => {
      if (i > 0) line++;
      if (!piece || !lines[line]) return;
      const kind = Object.keys(groups).find((name) => groups[name]) ?? "plain";
      lines[line].append(kind === "plain" ? piece : h("span", { class: kind }, piece));
    });
    if (line >= lines.length) break;
  }
  return lines;
}
