// The names and colours of calls, commands and kernels.

import { session } from "./api.js";

/** @import { Label } from "./api.js" */

const shades = ["kernel", "kernel-1", "kernel-2", "kernel-3", "kernel-4"];

/** A kernel has one colour in all traces, and those that take the most time have different ones. */
const kernelColors = new Map(
  [...new Set(session.traces.flatMap(({ kernels }) => kernels.map(({ name }) => name)))].map((name, i) => [
    name,
    shades[i % shades.length],
  ]),
);

/** @param {string} name */
export const kernelColor = (name) => kernelColors.get(name) ?? shades[0];

/** @param {Label} label */
export const colorOf = ({ kind, kernel, failed }) =>
  failed ? "failed" : kind === "kernel" ? kernelColor(kernel) : kind;

/**
 * @param {Label} label
 * @param {boolean} device whether it is the command that is meant, not the call
 */
export function titleOf(label, device) {
  if (device) return label.kernel || label.function.replace(/^clEnqueue/, "");
  return label.kernel ? `${label.function} ${label.kernel}` : label.function;
}
