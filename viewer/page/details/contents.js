// What the trace holds of a buffer, as numbers or as a picture.

import { getContents } from "../api.js";
import { fill, h, later, note, select, toggle } from "../dom.js";
import { bytes, clamp, count } from "../format.js";
import { link } from "../state.js";

/** @import { Argument, Contents } from "../api.js" */

/** @param {number} bits */
function half(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  let size = exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14;
  if (exponent === 31) size = fraction ? NaN : Infinity;
  return bits >> 15 ? -size : size;
}

/**
 * The shortest decimal that reads back as the same float.
 * @param {number} value
 */
function shortest(value) {
  const digits = [6, 7, 8].find((n) => Math.fround(Number(value.toPrecision(n))) === value) ?? 9;
  return Number(value.toPrecision(digits));
}

/** @type {Record<string, {size: number, read: (data: ArrayBuffer) => Iterable<number | bigint>}>} */
const types = {
  float: { size: 4, read: (data) => new Float32Array(data) },
  double: { size: 8, read: (data) => new Float64Array(data) },
  half: { size: 2, read: (data) => Array.from(new Uint16Array(data), half) },
  char: { size: 1, read: (data) => new Int8Array(data) },
  uchar: { size: 1, read: (data) => new Uint8Array(data) },
  short: { size: 2, read: (data) => new Int16Array(data) },
  ushort: { size: 2, read: (data) => new Uint16Array(data) },
  int: { size: 4, read: (data) => new Int32Array(data) },
  uint: { size: 4, read: (data) => new Uint32Array(data) },
  long: { size: 8, read: (data) => new BigInt64Array(data) },
  ulong: { size: 8, read: (data) => new BigUint64Array(data) },
  rgba8: { size: 4, read: (data) => new Uint32Array(data) },
};

const [numberRows, numberColumns] = [64, 4];
const pictureSide = 512;

/**
 * @param {number} trace
 * @param {number} call the launch
 * @param {Argument} argument
 * @param {Contents} contents
 * @param {number[]} global the launch's global size, which hints at the shape
 */
export function contentsView(trace, call, argument, contents, global) {
  const body = h("div", { class: "values" });
  let type = argument.element || "float";
  let shape = /** @type {"Numbers" | "Picture"} */ ("Numbers");
  const elements = () => Math.floor(contents.size / types[type].size);
  const start = h("input", { type: "number", min: 0, value: 0, onchange: show });
  const width = h("input", { type: "number", min: 1, onchange: show });
  const [startField, widthField] = [h("label", {}, "From ", start), h("label", {}, "Width ", width)];

  const guess = h(
    "p",
    { class: "warning", hidden: Boolean(argument.element) },
    "The type of its elements is not known; float is a guess.",
  );

  function guessWidth() {
    const natural =
      contents.row_bytes < contents.size
        ? contents.row_bytes / types[type].size
        : global.length > 1 && elements() % global[0] === 0 && global[0];
    width.valueAsNumber = Math.ceil(natural || Math.sqrt(elements()));
  }

  /** @param {{first: number, width: number, step: number, rows: number}} grid in elements */
  const fetchGrid = (grid) =>
    getContents({ trace, call, argument: argument.index, transfer: contents.call, element: types[type].size, ...grid });

  function show() {
    [startField.hidden, widthField.hidden] = [shape === "Picture", shape === "Numbers"];
    if (elements() === 0) return fill(body, note(`It is smaller than one ${type}.`));
    if (shape === "Numbers") {
      const first = clamp(Math.floor(start.valueAsNumber || 0), 0, elements() - 1);
      return fill(
        body,
        later(fetchGrid({ first, width: numberColumns, step: 1, rows: numberRows }), (data) =>
          numbers(data, type, first),
        ),
      );
    }
    const across = clamp(Math.floor(width.valueAsNumber || 1), 1, elements());
    const down = Math.ceil(elements() / across);
    const step = Math.ceil(Math.max(across, down) / pictureSide);
    const caption = `${count(across)} × ${count(down)}${step > 1 ? `, one in ${step} each way` : ""}`;
    fill(
      body,
      later(fetchGrid({ first: 0, width: across, step, rows: Math.ceil(down / step) }), (data) =>
        picture(data, type, Math.ceil(across / step), caption),
      ),
    );
  }

  const typeMenu = select(
    "Type of the elements",
    Object.keys(types).map((name) => [name, name]),
    type,
    (value) => {
      type = value;
      guess.hidden = true;
      guessWidth();
      show();
    },
  );
  const shapes = toggle(["Numbers", "Picture"], shape, (value) => {
    shape = value;
    show();
  });
  guessWidth();
  show();
  const controls = h("div", { class: "controls" }, shapes, typeMenu, startField, widthField);
  return h("div", { class: "contents" }, controls, origin(contents, contents === argument.before), guess, body);
}

/**
 * Says where the bytes are from, since the trace has them only as the program moved them.
 * @param {Contents} contents
 * @param {boolean} before
 */
function origin({ call, size, part, touched }, before) {
  const caveat =
    touched > 0 &&
    h(
      "span",
      { class: "warning" },
      ` ${count(touched)} other ${touched > 1 ? "commands" : "command"} in between may have changed it.`,
    );
  const mover = link({ call }, `call ${count(call)}`);
  return note(
    before ? "The last upload before the launch: " : "The first read-back after the launch: ",
    `${bytes(size)}${part && ` ${part}`}, by `,
    mover,
    ".",
    caveat,
  );
}

/**
 * @param {ArrayBuffer} data
 * @param {string} type
 * @param {number} first
 */
function numbers(data, type, first) {
  /** @param {number | bigint} value */
  function spell(value) {
    if (type === "rgba8") return rgba(Number(value)).join(" ");
    return String(type === "float" ? shortest(Number(value)) : value);
  }
  const cells = Array.from(types[type].read(data), spell).flatMap((text, i) => [
    i % numberColumns === 0 && h("span", { class: "note" }, String(first + i)),
    h("span", { title: text }, text),
  ]);
  return h("code", { class: "numbers" }, cells);
}

/** @param {number} pixel */
const rgba = (pixel) => [0, 8, 16, 24].map((shift) => (pixel >>> shift) & 255);

/** Colours of evenly rising lightness, and one apart from them for NaN and infinity. */
const ramp = [
  [13, 24, 66],
  [31, 96, 170],
  [98, 170, 205],
  [235, 220, 150],
  [255, 250, 225],
];
const notFinite = [232, 60, 20];

/** @param {number} fraction */
function shade(fraction) {
  const at = Math.min(Math.floor(fraction * (ramp.length - 1)), ramp.length - 2);
  return ramp[at].map((low, channel) => low + (ramp[at + 1][channel] - low) * (fraction * (ramp.length - 1) - at));
}

/**
 * @param {ArrayBuffer} data
 * @param {string} type
 * @param {number} width
 * @param {string} caption
 */
function picture(data, type, width, caption) {
  const values = Array.from(types[type].read(data), Number);
  const finite = values.filter(Number.isFinite);
  const least = finite.reduce((a, b) => Math.min(a, b), Infinity);
  const most = finite.reduce((a, b) => Math.max(a, b), -Infinity);
  const image = new ImageData(width, Math.ceil(values.length / width));
  /** @param {number} value */
  function colorOf(value) {
    if (type === "rgba8") return rgba(value);
    // Halved, so that the range of doubles cannot overflow.
    return Number.isFinite(value) ? shade((value / 2 - least / 2) / (most / 2 - least / 2 || 1)) : notFinite;
  }
  values.forEach((value, i) => image.data.set([...colorOf(value).slice(0, 3), 255], 4 * i));
  const element = h("canvas", { width, height: image.height, role: "img", "aria-label": "The buffer as a picture" });
  element.getContext("2d")?.putImageData(image, 0, 0);
  const brief = (/** @type {number} */ value) => String(Number(value.toPrecision(5)));
  const gradient = h("i", { style: `background: linear-gradient(to right, ${ramp.map((color) => `rgb(${color})`)})` });
  const key = type !== "rgba8" && finite.length > 0 && h("span", { class: "key" }, brief(least), gradient, brief(most));
  const strays = finite.length < values.length && h("span", { class: "error" }, "Red is NaN or infinite");
  return h("figure", {}, element, h("figcaption", { class: "note" }, h("span", {}, caption), key, strays));
}
