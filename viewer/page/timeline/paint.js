// Draws the timeline.

import { box, style, write } from "../canvas.js";
import { clamp, duration, instant, ticks } from "../format.js";
import { colorOf, titleOf } from "../labels.js";
import { state } from "../state.js";
import { bands, gutter, headings, lanes, ruler, scale } from "./layout.js";

/** @import { Detail, Place, Span } from "../api.js" */
/** @import { Scale } from "./layout.js" */
/** @typedef {CanvasRenderingContext2D} Pen */

/**
 * @typedef {object} Scene
 * @property {Span[]} spans
 * @property {number} scroll
 * @property {Span} [hovered]
 * @property {Detail} [selected]
 */

/**
 * @param {Pen} pen
 * @param {number} width
 * @param {number} height
 * @param {Scene} scene
 */
export function paint(pen, width, height, { spans, scroll, hovered, selected }) {
  const axis = scale(width);
  const marks = ticks(axis.from, axis.to, 120 * axis.perPixel);
  for (const time of marks.values) box(pen, "grid", Math.round(axis.x(time)), 0, 1, height);

  pen.save();
  pen.translate(0, -scroll);
  for (const span of spans) if (span.end >= axis.from && span.start <= axis.to) paintSpan(pen, axis, span, width);
  if (hovered) outline(pen, axis, hovered, 1);
  if (selected) paintSelection(pen, axis, selected);
  paintTracks(pen, width, scroll, height);
  pen.restore();

  box(pen, "surface", 0, 0, width, ruler);
  box(pen, "border", 0, ruler - 1, width, 1);
  const scrolledOff = headings.filter(({ top }) => top < scroll + ruler).at(-1);
  if (scrolledOff) write(pen, "text", shorten(pen, scrolledOff.name, gutter - 24), 16, ruler / 2);
  else write(pen, "muted", `${duration(axis.to - axis.from)} in view`, 16, ruler / 2);
  for (const time of marks.values) {
    box(pen, "border", Math.round(axis.x(time)), ruler / 3, 1, ruler - ruler / 3);
    write(pen, "muted", instant(time, marks.step, axis.to), axis.x(time) + 5, ruler / 2);
  }
  paintRange(pen, axis, width, height);
}

/**
 * @param {Pen} pen
 * @param {string} text
 * @param {number} room
 */
function shorten(pen, text, room) {
  const width = pen.measureText(text).width;
  return width <= room ? text : `${text.slice(0, Math.max(1, Math.floor((text.length * room) / width) - 2))}…`;
}

/**
 * @param {Pen} pen
 * @param {Scale} axis
 * @param {Span} span
 * @param {number} width
 */
function paintSpan(pen, axis, span, width) {
  const { top, height, track } = lanes[span.lane];
  const left = Math.max(Math.floor(axis.x(span.start)), gutter);
  const size = Math.min(Math.floor(axis.x(span.end)), width) - left;
  // What is thinner than a pixel is the fainter the less of it that it fills, or idle queues would look busy.
  const strength = clamp(0.4 + (0.6 * span.busy) / axis.perPixel, 0, 1);
  pen.globalAlpha = span.dimmed ? strength / 4 : strength;
  box(pen, colorOf(span.label), left, top, size > 3 ? size - 1 : Math.max(size, 1), height);
  pen.globalAlpha = 1;
  if (size < 36 || span.count > 1) return;
  const title = titleOf(span.label, track.device);
  const timed = `${title}  ${duration(span.end - span.start)}`;
  const text = pen.measureText(timed).width < size - 12 ? timed : shorten(pen, title, size - 12);
  write(pen, span.dimmed ? "muted" : "ink", text, left + 6, top + height / 2 + 0.5);
}

/**
 * @param {Pen} pen
 * @param {number} width
 * @param {number} scroll
 * @param {number} shown the canvas's height
 */
function paintTracks(pen, width, scroll, shown) {
  box(pen, "surface", 0, scroll, gutter, shown);
  box(pen, "border", gutter - 1, scroll, 1, shown);
  for (const { top, height, track } of bands) {
    if (top + height < scroll || top > scroll + shown) continue;
    box(pen, "border", 0, top + height - 1, width, 1);
    pen.font = `600 12px ${style("sans")}`;
    write(pen, "text", track.name, 16, top + 17);
    pen.font = `11px ${style("sans")}`;
    write(pen, "muted", shorten(pen, track.detail, gutter - 24), 16, top + 32);
  }
  pen.font = `600 12px ${style("sans")}`;
  for (const { top, height, name } of headings) {
    box(pen, "sunken", 0, top, width, height);
    write(pen, "text", name, 16, top + height / 2);
  }
  pen.font = `11px ${style("sans")}`;
}

/**
 * @param {Pen} pen
 * @param {Scale} axis
 * @param {Place} place
 * @param {number} weight
 */
function outline(pen, axis, { lane, start, end }, weight) {
  const left = Math.floor(axis.x(start));
  pen.strokeStyle = style("text");
  pen.lineWidth = weight;
  pen.strokeRect(left, lanes[lane].top, Math.max(Math.floor(axis.x(end)) - left - 1, 1), lanes[lane].height);
}

/**
 * @param {Pen} pen
 * @param {Scale} axis
 * @param {Detail} call
 */
function paintSelection(pen, axis, { host, device, waits }) {
  outline(pen, axis, host, 2);
  if (device) {
    outline(pen, axis, device, 2);
    arrow(pen, axis, host.lane, host.start, device.lane, device.start);
  }
  pen.setLineDash([4, 3]);
  for (const { device: place } of waits) {
    if (!place) continue;
    outline(pen, axis, place, 1);
    arrow(pen, axis, place.lane, place.end, (device ?? host).lane, device ? device.start : host.end);
  }
  pen.setLineDash([]);
}

/**
 * @param {Pen} pen
 * @param {Scale} axis
 * @param {number} fromLane
 * @param {number} fromTime
 * @param {number} toLane
 * @param {number} toTime
 */
function arrow(pen, axis, fromLane, fromTime, toLane, toTime) {
  // It leaves one lane by the edge that faces the other. Within a lane it hops over the top.
  const edge = (/** @type {number} */ lane, /** @type {boolean} */ bottom) =>
    lanes[lane].top + (bottom ? lanes[lane].height : 0);
  const [x0, y0] = [axis.x(fromTime), edge(fromLane, fromLane < toLane)];
  const [x1, y1] = [axis.x(toTime), edge(toLane, fromLane > toLane)];
  if (fromLane === toLane && x1 - x0 < 8) return;
  const bend = fromLane === toLane ? -14 : (y1 - y0) * 0.7;
  const head = fromLane > toLane ? 6 : -6;
  pen.strokeStyle = pen.fillStyle = style("text");
  pen.lineWidth = 1.25;
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.bezierCurveTo(x0, y0 + bend, x1, y1 + (fromLane === toLane ? bend : -bend), x1, y1 + head / 2);
  pen.stroke();
  pen.fill(new Path2D(`M${x1} ${y1} l-4 ${head} h8 z`));
}

/**
 * @param {Pen} pen
 * @param {Scale} axis
 * @param {number} width
 * @param {number} height
 */
function paintRange(pen, axis, width, height) {
  const [left, right] = [state.rangeFrom, state.rangeTo].map((time) => clamp(axis.x(time), gutter, width));
  if (right <= left) return;
  pen.globalAlpha = 0.14;
  box(pen, "accent", left, 0, right - left, height);
  pen.globalAlpha = 1;
  for (const x of [left, right - 1]) box(pen, "accent", x, 0, 1, height);
  const badge = 64;
  const middle = clamp((left + right) / 2, gutter + badge / 2, width - badge / 2);
  box(pen, "accent", middle - badge / 2, 4, badge, ruler - 9);
  write(pen, "surface", duration(state.rangeTo - state.rangeFrom), middle, ruler / 2, "center");
}
