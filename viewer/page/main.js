// The frame of the page: the bar, the notices, the choice of view, and the keys that work everywhere.

import { sentence, session } from "./api.js";
import { callsView } from "./calls.js";
import { themeChanged } from "./canvas.js";
import { compareView } from "./compare.js";
import { facts, fill, h, hideTip, part, select } from "./dom.js";
import { kernelsView } from "./kernels.js";
import { overviewView } from "./overview.js";
import { change, link, state, watch, whenChanged } from "./state.js";
import { timelineView } from "./timeline/timeline.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => void} [update] brings it in line with the state
 * @property {(event: KeyboardEvent) => boolean} [key] says whether it used the key
 */

const several = session.traces.length > 1;
const views = [
  { name: "overview", title: "Overview", make: overviewView },
  { name: "timeline", title: "Timeline", make: timelineView },
  { name: "kernels", title: "Kernels", make: kernelsView },
  { name: "calls", title: "Calls", make: callsView },
  ...(several ? [{ name: "compare", title: "Compare", make: compareView }] : []),
];

const dark = matchMedia("(prefers-color-scheme: dark)");
const themeButton = h("button", { title: "Switch theme (T)", onclick: switchTheme });

function applyTheme() {
  const theme = localStorage.getItem("theme") ?? (dark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  themeButton.textContent = theme === "dark" ? "Light" : "Dark";
  themeChanged();
}

function switchTheme() {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
}

function exportMenu() {
  const links = session.exports.map(({ name, extensions, viewer }) =>
    h(
      "a",
      { href: `export/${name}`, download: "" },
      h("span", {}, h("b", {}, name), ` ${extensions[0]}`),
      h("span", { class: "note" }, `For ${viewer}`),
    ),
  );
  const menu = h("div", { id: "exports", class: "menu", popover: "auto", onclick: () => menu.hidePopover() }, links);
  return menu;
}

const keyList = h(
  "div",
  { id: "keys", class: "keys", popover: "auto" },
  facts([
    [`1 – ${views.length}`, "Go to a view"],
    ["/", "Search or filter; then Enter and Shift + Enter step through matches"],
    ["W S", "Zoom the timeline in and out, as the wheel does"],
    ["A D", "Pan, as dragging and Shift + wheel do"],
    ["F", "Zoom to the selection, as a double click does"],
    ["0", "Show the whole run"],
    ["← →", "Select the previous or next span of a track"],
    ["↑ ↓", "Move between tracks, kernels or calls"],
    ["R", "Measure what is in view; Shift + drag measures any range"],
    ["Esc", "Clear the selection"],
    ["T", "Switch between light and dark"],
  ]),
);

const tabs = views.map(({ name, title }) => link({ view: name }, title));
const traceMenu = select(
  "Trace",
  session.traces.map(({ name }, i) => [String(i), name]),
  "0",
  (value) => change({ trace: Number(value), call: -1, thread: 0 }),
);

part("bar").append(
  h("nav", {}, tabs),
  several ? traceMenu : h("span", { class: "note" }, session.traces[0].name),
  h("button", { popovertarget: "exports" }, "Export"),
  themeButton,
  h("button", { popovertarget: "keys", "aria-label": "Keys", title: "Keys (?)" }, "?"),
  exportMenu(),
  keyList,
);
const notices = session.traces.map(({ name, notices: texts }) =>
  h("p", {}, several && h("b", {}, `${name}: `), texts.map(sentence).join(" ")),
);
fill(part("notices"), notices);

/** @type {View} */
let view;
const open = whenChanged(
  /** @param {typeof views[number]} chosen */
  (chosen) => {
    hideTip();
    view = chosen.make();
    fill(part("view"), view.element);
  },
);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement) {
    if (event.key !== "Escape") return;
    event.target.blur();
  } else if (event.key === "?") keyList.togglePopover();
  else if (event.key === "/")
    /** @type {HTMLInputElement | null} */ (document.querySelector("[type=search]"))?.select();
  else if (event.key === "t") switchTheme();
  else if (views[Number(event.key) - 1]) change({ view: views[Number(event.key) - 1].name });
  // An open menu takes Escape, and a listing that has the focus takes the arrows.
  else if (document.querySelector(":popover-open, .listing:focus") || !view.key?.(event)) return;
  event.preventDefault();
});

dark.addEventListener("change", applyTheme);
applyTheme();
watch(() => {
  if (!session.traces[state.trace]) state.trace = 0;
  const chosen = views.find(({ name }) => name === state.view) ?? views[0];
  tabs.forEach((tab, i) => (tab.ariaCurrent = views[i] === chosen ? "page" : null));
  traceMenu.value = String(state.trace);
  const showsAll = chosen.name === "timeline" || chosen.name === "compare";
  traceMenu.hidden = showsAll;
  notices.forEach(
    (notice, i) => (notice.hidden = session.traces[i].notices.length === 0 || !(showsAll || i === state.trace)),
  );
  document.title = `${session.traces[state.trace].name} · ${chosen.title} · cltape`;
  open(chosen);
  view.update?.();
});
