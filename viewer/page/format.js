// Numbers as the command line prints them.

/**
 * @param {number} value
 * @param {number} step between units
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) value /= step;
  const size = Math.abs(value);
  const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

const timeUnits = ["ns", "µs", "ms", "s"];

/** @param {number} ns */
export const duration = (ns) => scaled(ns, 1000, timeUnits);

/** @param {number} size */
export const bytes = (size) => scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** @param {number} n */
export const count = (n) => n.toLocaleString("en-US");

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;

/** @param {number} fraction */
export const percent = (fraction) =>
  fraction > 0 && fraction < 0.001 ? "<0.1%" : `${(100 * (fraction || 0)).toFixed(1)}%`;

/**
 * A point in time, with the digits that tell it from one a step away.
 * @param {number} ns
 * @param {number} step
 * @param {number} scale the time whose unit to use
 */
export function instant(ns, step, scale = ns) {
  const unit = Math.min(Math.floor(Math.log10(Math.max(Math.abs(scale), 1)) / 3), timeUnits.length - 1);
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(Math.max(step, 1))));
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${timeUnits[unit]}`;
}

/**
 * Round values between two others, no closer than a least step.
 * @param {number} from
 * @param {number} to
 * @param {number} least
 */
export function ticks(from, to, least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.ceil(from / step);
  return { step, values: Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step) };
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
