// Where tracks and times fall on the timeline's canvas.

import { session } from "../api.js";
import { clamp } from "../format.js";
import { change, state } from "../state.js";

/** The width of the tracks' names, and the height of the time axis. */
export const gutter = 200;
export const ruler = 28;

const padding = 10;
const headingHeight = 26;

/** @type {{top: number, height: number, track: import("../api.js").Track}[]} */
export const lanes = [];
/** @type {{top: number, height: number, track: import("../api.js").Track}[]} */
export const bands = [];
/** Each trace's name, if there are several. @type {{top: number, height: number, name: string}[]} */
export const headings = [];

/** Stacks the tracks, and returns the height of them all. */
function stack() {
  let top = ruler;
  session.tracks.forEach((track, i) => {
    if (session.traces.length > 1 && track.trace !== session.tracks[i - 1]?.trace) {
      headings.push({ top, height: headingHeight, name: session.traces[track.trace].name });
      top += headingHeight;
    }
    const pitch = track.lanes > 4 ? 18 : 30;
    for (let lane = 0; lane < track.lanes; lane++)
      lanes.push({ top: top + padding + lane * pitch, height: pitch - 2, track });
    const height = track.lanes * pitch - 2 + 2 * padding;
    bands.push({ top, height, track });
    top += height;
  });
  return top;
}

export const fullHeight = stack();

const margin = Math.ceil((session.end - session.start) / 100) + 50;
/** The times that the timeline can show. */
export const extent = { from: session.start - margin, to: session.end + margin };
const shortestView = 100;

/** The times that it shows. */
export const visible = () => (state.to > state.from ? { from: state.from, to: state.to } : extent);

/**
 * Shows a length of time, or the nearest that can be shown.
 * @param {number} from
 * @param {number} length
 */
export function show(from, length) {
  length = Math.round(clamp(length, shortestView, extent.to - extent.from));
  from = Math.round(clamp(from, extent.from, extent.to - length));
  change(length === extent.to - extent.from ? { from: 0, to: 0 } : { from, to: from + length });
}

/**
 * @param {number} factor by which the time shown grows
 * @param {number} anchor the point that stays put, from 0 at the left to 1 at the right
 */
export function zoom(factor, anchor) {
  const { from, to } = visible();
  const length = Math.max((to - from) * factor, shortestView);
  show(from + (to - from - length) * anchor, length);
}

/** @param {number} screens */
export function pan(screens) {
  const { from, to } = visible();
  show(from + (to - from) * screens, to - from);
}

/**
 * Shows a stretch of time with some room around it.
 * @param {number} from
 * @param {number} to
 */
export const fit = (from, to) => show(from - (to - from) * 0.35, (to - from) * 1.7);

/**
 * Converts between times and positions on a canvas.
 * @param {number} width of the canvas
 */
export function scale(width, { from, to } = visible()) {
  const perPixel = (to - from) / Math.max(1, width - gutter);
  return {
    from,
    to,
    perPixel,
    /** Far positions are drawn in, since a canvas loses precision on them. @param {number} time */
    x: (time) => clamp(gutter + (time - from) / perPixel, -width, 2 * width),
    /** @param {number} x */
    time: (x) => from + (x - gutter) * perPixel,
  };
}

/** @typedef {ReturnType<typeof scale>} Scale */
