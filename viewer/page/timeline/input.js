// Turns the pointer, the wheel and held keys into movements of the timeline.

import { clamp } from "../format.js";
import { change } from "../state.js";
import { gutter, pan, ruler, scale, show, zoom } from "./layout.js";

/** How far the pointer may stray during a click. */
const slack = 4;

/**
 * @param {HTMLCanvasElement} surface
 * @param {HTMLElement} scroller
 * @param {object} on
 * @param {(event: PointerEvent | undefined) => void} on.hover
 * @param {(event: PointerEvent) => void} on.click
 * @returns {(event: KeyboardEvent) => boolean} takes a key if it is one of WASD
 */
export function navigate(surface, scroller, on) {
  let anchor = 0.5;
  /** @type {{x: number, y: number, scroll: number, axis: import("./layout.js").Scale, range: boolean, moved: boolean} | undefined} */
  let drag;

  /** @param {WheelEvent} event */
  function wheel(event) {
    if (event.offsetX < gutter) return; // scrolls the tracks
    event.preventDefault();
    on.hover(undefined);
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 32;
    const room = surface.clientWidth - gutter;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      pan(((event.deltaX || event.deltaY) * unit) / room);
    // A pinch arrives as small steps with the control key.
    else
      zoom(
        Math.exp(clamp(event.deltaY * unit * (event.ctrlKey ? 0.01 : 0.003), -1, 1)),
        (event.offsetX - gutter) / room,
      );
  }
  surface.addEventListener("wheel", wheel, { passive: false });

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    surface.setPointerCapture(event.pointerId);
    const range = event.shiftKey || event.offsetY < ruler;
    drag = {
      x: event.offsetX,
      y: event.offsetY,
      scroll: scroller.scrollTop,
      axis: scale(surface.clientWidth),
      range,
      moved: false,
    };
  });

  surface.addEventListener("pointermove", (event) => {
    anchor = clamp((event.offsetX - gutter) / (surface.clientWidth - gutter), 0, 1);
    if (!drag) return on.hover(event);
    drag.moved ||= Math.hypot(event.offsetX - drag.x, event.offsetY - drag.y) > slack;
    if (!drag.moved) return;
    on.hover(undefined);
    const { axis } = drag;
    if (drag.range) {
      const times = [drag.x, event.offsetX].map((x) => Math.round(axis.time(Math.max(x, gutter))));
      change({ call: -1, rangeFrom: Math.min(...times), rangeTo: Math.max(...times) });
    } else {
      show(axis.from + (drag.x - event.offsetX) * axis.perPixel, axis.to - axis.from);
      scroller.scrollTop = drag.scroll + drag.y - event.offsetY;
    }
  });

  surface.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) on.click(event);
    drag = undefined;
  });
  surface.addEventListener("pointercancel", () => (drag = undefined));
  surface.addEventListener("pointerleave", () => {
    anchor = 0.5;
    on.hover(undefined);
  });

  // By position on the keyboard, so that the four lie together in every layout.
  /** @type {Record<string, (seconds: number) => void>} */
  const moves = {
    KeyW: (seconds) => zoom(Math.exp(-3.5 * seconds), anchor),
    KeyS: (seconds) => zoom(Math.exp(3.5 * seconds), anchor),
    KeyA: (seconds) => pan(-1.2 * seconds),
    KeyD: (seconds) => pan(1.2 * seconds),
  };
  return (event) => {
    if (!Object.hasOwn(moves, event.code)) return false;
    on.hover(undefined);
    if (!event.repeat) whileHeld(event.code, moves[event.code]);
    return true;
  };
}

/**
 * Moves a little at once, so that a tap counts, and then on every frame until a key is let go.
 * @param {string} code
 * @param {(seconds: number) => void} move
 */
function whileHeld(code, move) {
  const held = new AbortController();
  addEventListener("keyup", (event) => event.code === code && held.abort(), { signal: held.signal });
  addEventListener("blur", () => held.abort(), { signal: held.signal });
  let last = performance.now();
  move(0.05);
  requestAnimationFrame(function step(now) {
    if (held.signal.aborted) return;
    move(clamp((now - last) / 1000, 0, 0.1));
    last = now;
    requestAnimationFrame(step);
  });
}
