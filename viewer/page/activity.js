// A strip that shows what filled each part of the run.

import { box, canvas } from "./canvas.js";
import { clamp } from "./format.js";

/** @import { Trace } from "./api.js" */

/** From the bottom up. */
export const parts = /** @type {const} */ (["kernel", "transfer", "build"]);

/**
 * @param {Trace[]} traces shown one above the other
 * @param {{from: number, to: number}} extent the times at the edges
 */
export function activityChart(traces, { from, to }) {
  const { element } = canvas("Kernels, transfers and builds over the whole run", (pen, width, height) => {
    const perPixel = (to - from) / width;
    const row = height / traces.length;
    traces.forEach(({ activity, start, slice_width }, i) => {
      const slices = activity.kernel.length;
      /** @param {number} x */
      const sliceAt = (x) => (from + x * perPixel - start) / slice_width;
      for (let x = 0; x < width; x++) {
        const first = Math.max(0, Math.floor(sliceAt(x)));
        const last = clamp(Math.ceil(sliceAt(x + 1)), 0, slices);
        let bottom = (i + 1) * row;
        for (const part of first < last ? parts : []) {
          const busy = activity[part].slice(first, last).reduce((a, b) => a + b) / (last - first);
          const size = busy > 0 ? Math.max(1, (busy * (row - 2)) / slice_width) : 0;
          box(pen, part, x, (bottom -= size), 1, size);
        }
      }
    });
  });
  /** @param {MouseEvent} event */
  const timeAt = (event) => from + (event.offsetX / element.clientWidth) * (to - from);
  return { element, timeAt };
}
