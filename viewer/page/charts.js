// The charts of one kernel's launches.

import { box, canvas, write } from "./canvas.js";
import { hideTip, showTip } from "./dom.js";
import { clamp, count, duration, instant, plural, ticks } from "./format.js";
import { change } from "./state.js";

/** @import { Bucket } from "./api.js" */

const margin = { left: 56, right: 12, top: 8, bottom: 22 };

/**
 * Draws level lines from zero up, and returns the position of a value.
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 * @param {number} height
 * @param {number} most
 * @param {(value: number, step: number) => string} spell
 */
function levels(pen, width, height, most, spell) {
  const floor = height - margin.bottom;
  /** @param {number} value */
  const y = (value) => floor - (value / Math.max(most, 1)) * (floor - margin.top);
  const { values, step } = ticks(0, most, most / 5);
  for (const value of values) {
    box(pen, value ? "grid" : "border", margin.left, Math.round(y(value)), width - margin.left - margin.right, 1);
    write(pen, "muted", spell(value, step), margin.left - 8, y(value), "right");
  }
  return y;
}

/**
 * @param {number} width of a canvas
 * @param {number} fraction of the way along its plot
 */
const along = (width, fraction) => margin.left + fraction * (width - margin.left - margin.right);

/**
 * Labels a point on the lower axis.
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 * @param {number} height
 * @param {number} fraction
 * @param {string} text
 */
function tick(pen, width, height, fraction, text) {
  const x = along(width, fraction);
  box(pen, "border", Math.round(x), height - margin.bottom, 1, 5);
  write(pen, "muted", text, Math.min(x, width - pen.measureText(text).width / 2), height - 8, "center");
}

/** @param {number} call */
const visit = (call) => change({ view: "timeline", call, fit: 1 });

/**
 * Lets the pointer ask about the nearest mark of a chart, and go to its launch.
 * @param {HTMLCanvasElement} element
 * @param {{at: number, call: number, lines: string[]}[]} marks each at a fraction of the way along
 */
function explore(element, marks) {
  /** @param {MouseEvent} event */
  function nearest({ offsetX }) {
    /** @param {{at: number}} mark */
    const distance = ({ at }) => Math.abs(along(element.clientWidth, at) - offsetX);
    return marks.filter((mark) => distance(mark) < 12).sort((a, b) => distance(a) - distance(b))[0];
  }
  element.addEventListener("pointermove", (event) => {
    const mark = nearest(event);
    element.style.cursor = mark ? "pointer" : "";
    if (mark) showTip(event, ...mark.lines);
    else hideTip();
  });
  element.addEventListener("click", (event) => nearest(event) && visit(nearest(event).call));
  return element;
}

/**
 * @param {Bucket[]} bins
 * @param {boolean} logarithmic
 */
export function histogram(bins, logarithmic) {
  const [from, to] = [bins[0].from, bins[bins.length - 1].to];
  const measure = logarithmic ? Math.log1p : Number;
  const { element } = canvas("Histogram of the launches’ durations", (pen, width, height) => {
    const y = levels(pen, width, height, Math.max(...bins.map((bin) => bin.count)) * 1.05, count);
    const pitch = along(width, 1 / bins.length) - margin.left;
    bins.forEach((bin, i) => {
      const top = Math.min(y(bin.count), y(0) - 2);
      if (bin.count) box(pen, "kernel", along(width, i / bins.length) + 0.5, top, pitch - 1, y(0) - top);
    });
    const even = ticks(from, to, ((to - from) * 90) / width);
    const factors = to / (from + 1) > 300 ? [1] : [1, 2, 5];
    const byRatio = Array.from({ length: 16 }, (_, power) => factors.map((factor) => factor * 10 ** power)).flat();
    for (const value of logarithmic ? byRatio.filter((round) => round >= from && round <= to) : even.values) {
      const text = logarithmic ? instant(value, value) : instant(value, even.step, to);
      tick(pen, width, height, (measure(value) - measure(from)) / (measure(to) - measure(from)), text);
    }
  });
  const marks = bins.map((bin, i) => ({
    ...bin,
    at: (i + 0.5) / bins.length,
    lines: [plural(bin.count, "launch"), `${duration(bin.from)} to ${duration(bin.to)}`],
  }));
  return explore(
    element,
    marks.filter((mark) => mark.count > 0),
  );
}

/** @param {Bucket[]} slices */
export function overTime(slices) {
  const filled = slices.filter((slice) => slice.count > 0);
  const room = (slices[slices.length - 1].to - slices[0].from) / 50;
  const [from, to] = [slices[0].from - room, slices[slices.length - 1].to + room];
  const marks = filled.map((slice) => ({
    ...slice,
    at: ((slice.from + slice.to) / 2 - from) / (to - from),
    lines: [
      slice.count > 1 ? `${duration(slice.least)} to ${duration(slice.most)}` : duration(slice.most),
      `${plural(slice.count, "launch")} at ${instant(slice.from, room / 10)}`,
    ],
  }));
  const { element } = canvas("Duration of the launches over time", (pen, width, height) => {
    const most = Math.max(...filled.map((slice) => slice.most)) * 1.05;
    const y = levels(pen, width, height, most, (value, step) => instant(value, step, most));
    const { values, step } = ticks(from, to, ((to - from) * 90) / width);
    for (const time of values) tick(pen, width, height, (time - from) / (to - from), instant(time, step, to));
    const dot = clamp(width / marks.length, 2, 5);
    for (const mark of marks) {
      const x = along(width, mark.at) - dot / 2;
      pen.globalAlpha = 0.4;
      box(pen, "kernel", x, y(mark.most), dot, y(mark.least) - y(mark.most));
      pen.globalAlpha = 1;
      box(pen, "accent", x, y(mark.total / mark.count) - dot / 2, dot, dot);
    }
  });
  return explore(element, marks);
}
