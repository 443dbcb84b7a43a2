// Canvases that follow their size, the screen's density and the theme.

import { h, hideTip } from "./dom.js";

/** @type {Map<string, string>} */
const styles = new Map();

/** @param {string} name of a variable in base.css */
export function style(name) {
  const value = styles.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  styles.set(name, value);
  return value;
}

/** @type {WeakMap<Element, () => void>} */
const redraws = new WeakMap();

export function themeChanged() {
  styles.clear();
  for (const element of document.querySelectorAll("canvas")) redraws.get(element)?.();
}

/**
 * @param {string} label says what it shows, to those who cannot see it
 * @param {(pen: CanvasRenderingContext2D, width: number, height: number) => void} paint in CSS pixels
 */
export function canvas(label, paint) {
  const element = h("canvas", { role: "img", "aria-label": label, onpointerleave: hideTip });
  const pen = /** @type {CanvasRenderingContext2D} */ (element.getContext("2d"));
  let frame = 0;

  function draw() {
    frame = 0;
    const { clientWidth, clientHeight } = element;
    if (clientWidth === 0) return;
    const [width, height] = [clientWidth, clientHeight].map((size) => Math.round(size * devicePixelRatio));
    if (element.width !== width || element.height !== height) Object.assign(element, { width, height });
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${style("sans")}`;
    pen.textBaseline = "middle";
    paint(pen, clientWidth, clientHeight);
  }

  function redraw() {
    frame ||= requestAnimationFrame(draw);
  }

  new ResizeObserver(redraw).observe(element);
  redraws.set(element, redraw);
  return { element, redraw };
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} color
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 */
export function box(pen, color, x, y, width, height) {
  pen.fillStyle = style(color);
  pen.fillRect(x, y, width, height);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} color
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {CanvasTextAlign} align
 */
export function write(pen, color, text, x, y, align = "left") {
  pen.fillStyle = style(color);
  pen.textAlign = align;
  pen.fillText(text, x, y);
}
