// The timeline of host threads and device queues.

import { activityChart } from "../activity.js";
import { alarm, get, getSpans, latest, session } from "../api.js";
import { canvas } from "../canvas.js";
import { details } from "../details/details.js";
import { empty, h, hideTip, searchField, showTip, swatch } from "../dom.js";
import { clamp, count, duration, instant, plural } from "../format.js";
import { titleOf } from "../labels.js";
import { change, state, whenChanged } from "../state.js";
import { navigate } from "./input.js";
import { extent, fit, fullHeight, gutter, lanes, ruler, scale, show, visible, zoom } from "./layout.js";
import { paint } from "./paint.js";

/** @import { Detail, Span } from "../api.js" */

/** The share of a screen fetched beyond each edge, so that a pan uncovers no blank. */
const overscan = 0.2;

/** @returns {import("../main.js").View} */
export function timelineView() {
  if (lanes.length === 0)
    return { element: empty("No calls", "The trace ends before the program's first OpenCL call.") };

  /** @type {import("./paint.js").Scene} */
  const scene = { spans: [], scroll: 0 };
  const { element: surface, redraw } = canvas("Timeline of host threads and device queues", (pen, width, height) => {
    scene.scroll = scroller.scrollTop;
    paint(pen, width, height, scene);
    fetchVisible();
  });
  const scroller = h(
    "div",
    { class: "tracks", tabindex: 0, style: `--full: ${fullHeight}px`, onscroll: redraw },
    surface,
  );
  const map = activityChart(session.traces, extent);
  const frame = h("i", { class: "frame" });
  const panel = details((call) => {
    scene.selected = call;
    if (call) reveal(call);
    redraw();
  }, visible);

  const loadSpans = latest(
    (/** @type {import("../api.js").Parameters} */ parameters) => getSpans(parameters, traceOf),
    (spans) => {
      scene.spans = spans;
      redraw();
    },
  );
  const fetchSpans = whenChanged(
    /** @type {(from: number, to: number, width: number, lane: number, lanes: number, search: string) => void} */
    (from, to, width, lane, shown, search) => {
      const step = (to - from) / width;
      loadSpans({
        from: from - overscan * (to - from),
        step,
        pixels: Math.ceil(width * (1 + 2 * overscan)),
        lane,
        lanes: shown,
        search,
      });
    },
  );

  function fetchVisible() {
    const { from, to } = visible();
    const { scrollTop, clientWidth, clientHeight } = scroller;
    const first = Math.max(
      0,
      lanes.findIndex((lane) => lane.top + lane.height > scrollTop),
    );
    const shown = lanes.filter((lane, i) => i >= first && lane.top < scrollTop + clientHeight).length;
    fetchSpans(from, to, Math.max(clientWidth - gutter, 1), first, shown, state.search);
  }

  /** @param {PointerEvent} event */
  function spanAt({ offsetX, offsetY }) {
    if (offsetX < gutter || offsetY < ruler) return undefined;
    const axis = scale(surface.clientWidth);
    const y = offsetY + scene.scroll;
    const lane = lanes.findIndex(({ top, height }) => y >= top && y <= top + height);
    /** @param {Span} span */
    const distance = (span) => Math.max(axis.x(span.start) - offsetX, offsetX - axis.x(span.end), 0);
    return scene.spans
      .filter((span) => span.lane === lane && distance(span) < 4)
      .sort((a, b) => distance(a) - distance(b))[0];
  }

  /** The lane in which the user last chose something: a command has a span in two. */
  let currentLane = -1;

  /** @param {{lane: number, call: number} | undefined} span */
  function choose(span) {
    currentLane = span?.lane ?? -1;
    change({ call: span?.call ?? -1, trace: span ? traceOf(span.lane) : state.trace, rangeFrom: 0, rangeTo: 0 });
  }

  /** @param {Detail} call */
  const currentPlace = ({ host, device }) => (device && currentLane !== host.lane ? device : host);

  /** @param {Detail} call */
  function reveal(call) {
    const place = currentPlace(call);
    const { from, to } = visible();
    if (state.fit) {
      change({ fit: 0 });
      fit(place.start, place.end);
    } else if (place.end < from || place.start > to) show(place.start - (to - from) / 2, to - from);
    const { top, height } = lanes[place.lane];
    if (top < scroller.scrollTop + ruler || top + height > scroller.scrollTop + scroller.clientHeight) {
      scroller.scrollTop = top - scroller.clientHeight / 2;
    }
  }

  function fitSelection() {
    const place = scene.selected && currentPlace(scene.selected);
    if (place) fit(place.start, place.end);
    else if (state.rangeTo > state.rangeFrom) fit(state.rangeFrom, state.rangeTo);
  }

  /**
   * Moves the selection along its lane, or to another.
   * @param {number} steps
   * @param {number} down
   */
  async function moveSelection(steps, down) {
    const place = scene.selected && currentPlace(scene.selected);
    const lane = place
      ? clamp(place.lane + down, 0, lanes.length - 1)
      : Math.max(
          0,
          lanes.findIndex(({ track }) => track.device),
        );
    const call = await get("neighbour", {
      lane,
      time: place?.start ?? visible().from,
      call: scene.selected?.call ?? -1,
      steps: place ? steps : 0,
    });
    choose({ lane, call });
    if (scene.selected?.call === call) reveal(scene.selected);
  }

  const matches = h("span", { class: "note", role: "status" });
  const findMatch = latest(
    /** @param {number} direction 0 only counts them */
    (direction) => get("match", { search: state.search, trace: state.trace, call: state.call, direction }),
    ({ total, position, trace, call }, direction) => {
      const found = direction ? `${count(position + 1)} of ${count(total)}` : plural(total, "match");
      matches.textContent = state.search && (total > 0 ? found : "No match");
      if (total === 0 || direction === 0) return;
      currentLane = -1;
      change({ trace, call, fit: 1, rangeFrom: 0, rangeTo: 0 });
    },
  );
  const countMatches = whenChanged((/** @type {string} */ text) => (text ? findMatch(0) : (matches.textContent = "")));
  const search = searchField("Search kernels and calls", (text) => change({ search: text }));
  search.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && state.search && findMatch(event.shiftKey ? -1 : 1),
  );

  const takeMove = navigate(surface, scroller, {
    click: (event) => choose(spanAt(event)),
    hover(event) {
      const span = event && spanAt(event);
      surface.style.cursor = span ? "pointer" : event && event.offsetY < ruler ? "col-resize" : "";
      if (event && span) showTip(event, ...describe(span));
      else hideTip();
      if (span !== scene.hovered) redraw();
      scene.hovered = span;
    },
  });
  surface.addEventListener("dblclick", fitSelection);

  /** @param {PointerEvent} event */
  function dragMap(event) {
    if (event.buttons !== 1) return;
    map.element.setPointerCapture(event.pointerId);
    const { from, to } = visible();
    show(map.timeAt(event) - (to - from) / 2, to - from);
  }
  map.element.addEventListener("pointerdown", dragMap);
  map.element.addEventListener("pointermove", dragMap);

  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowLeft: () => moveSelection(-1, 0).catch(alarm),
    ArrowRight: () => moveSelection(1, 0).catch(alarm),
    ArrowUp: () => moveSelection(0, -1).catch(alarm),
    ArrowDown: () => moveSelection(0, 1).catch(alarm),
    f: fitSelection,
    r: () => change({ call: -1, rangeFrom: visible().from, rangeTo: visible().to }),
    0: showAll,
    Escape: () => choose(undefined),
  };

  const toolbar = h(
    "div",
    { class: "toolbar" },
    search,
    matches,
    hints(),
    h("span", { class: "toggle" }, [
      h("button", { title: "Zoom out (S)", "aria-label": "Zoom out", onclick: () => zoom(2, 0.5) }, "−"),
      h("button", { title: "Zoom in (W)", "aria-label": "Zoom in", onclick: () => zoom(0.5, 0.5) }, "+"),
      h("button", { title: "Show everything (0)", onclick: showAll }, "All"),
    ]),
  );
  const axisNote =
    session.traces.length === 1
      ? "Activity"
      : session.one_clock
        ? "Activity, on one clock"
        : "Activity, each from its start";
  return {
    element: h(
      "div",
      { class: "timeline" },
      toolbar,
      h("div", { class: "map" }, h("span", { class: "note" }, axisNote), h("div", {}, map.element, frame)),
      scroller,
      legend(scroller),
      panel.element,
    ),
    update() {
      search.value = state.search;
      countMatches(state.search);
      panel.update();
      if (state.fit && scene.selected?.call === state.call && traceOf(scene.selected.host.lane) === state.trace)
        reveal(scene.selected);
      fetchVisible();
      const [left, right] = [visible().from, visible().to].map(
        (time) => (100 * (time - extent.from)) / (extent.to - extent.from),
      );
      frame.style.inset = `0 ${100 - right}% 0 ${left}%`;
      frame.hidden = visible() === extent;
      redraw();
    },
    key(event) {
      keys[event.key]?.();
      return event.key in keys || takeMove(event);
    },
  };
}

/** @param {number} lane */
const traceOf = (lane) => lanes[lane].track.trace;

const showAll = () => change({ from: 0, to: 0 });

/**
 * @param {Span} span
 * @returns {(string | false)[]}
 */
function describe(span) {
  const { label } = span;
  const title = titleOf(label, lanes[span.lane].track.device);
  const length = span.end - span.start;
  if (span.count > 1)
    return [`${title} and ${count(span.count - 1)} more`, `${duration(span.busy)} in all; zoom in to tell them apart`];
  return [title, `${duration(length)}, from ${instant(span.start, length / 10)}`, label.failed && "Failed"];
}

function hints() {
  const uses = { Click: "selects", Wheel: "zooms", Drag: "pans", "Shift + drag": "measures", "?": "lists the keys" };
  return h(
    "p",
    { class: "hints note" },
    Object.entries(uses).map(([input, use]) => h("span", {}, h("b", {}, input), ` ${use}`)),
  );
}

/**
 * The key to the colours, which is also the handle that resizes the tracks above it.
 * @param {HTMLElement} tracks
 */
function legend(tracks) {
  const names = {
    kernel: "Kernel",
    transfer: "Transfer",
    build: "Build",
    wait: "Wait",
    call: "Other",
    failed: "Failed",
  };
  const element = h(
    "div",
    { class: "legend", title: "Drag to resize" },
    Object.entries(names).map(([color, name]) => h("span", {}, swatch(color), name)),
  );
  element.addEventListener("pointerdown", (event) => element.setPointerCapture(event.pointerId));
  element.addEventListener("pointermove", (event) => {
    if (element.hasPointerCapture(event.pointerId))
      tracks.style.height = `${event.clientY - tracks.offsetTop - element.offsetHeight / 2}px`;
  });
  return element;
}
