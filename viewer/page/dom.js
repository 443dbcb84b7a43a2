// Building blocks of the page. Strings only ever become text nodes, so nothing in a trace is markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Makes an element. Functions among the attributes are listeners, and false leaves one out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | ((event: any) => void)>} attributes
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    // The content security policy refuses a style attribute, but not the style object.
    else if (name === "style") element.style.cssText = String(value);
    else if (value !== false) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
}

/** @param {string} id of an element in index.html */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} title
 * @param {Child} aside goes at the far end of the title
 * @param {...(Child | Child[])} children
 */
export const card = (title, aside, ...children) =>
  h("section", { class: "card" }, h("header", {}, h("h2", {}, title), aside), ...children);

/** @param {...Child} text */
export const note = (...text) => h("p", { class: "note" }, ...text);

/**
 * Explains why a view has nothing to show.
 * @param {string} title
 * @param {...Child} text
 */
export const empty = (title, ...text) => h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, ...text));

/** @param {string} color the name of a colour in base.css */
export const swatch = (color) => h("i", { class: "swatch", style: `background: var(--${color})` });

/**
 * @param {number} fraction from 0 to 1
 * @param {string} color
 */
export const meter = (fraction, color) =>
  h("span", { class: "meter" }, h("i", { style: `width: ${100 * fraction}%; background: var(--${color})` }));

/** @param {{time: number, color: string}[]} parts of a whole, side by side */
export const stacked = (parts) =>
  h(
    "div",
    { class: "stacked" },
    parts.map(({ time, color }) => time > 0 && h("i", { style: `flex: ${time}; background: var(--${color})` })),
  );

/**
 * Lists names and values, leaving out those with no value.
 * @param {[string, Child][]} pairs
 */
export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])),
  );

/** @param {[string, string][]} pairs names and the figures that go under them */
export const figures = (pairs) =>
  h(
    "dl",
    { class: "figures" },
    pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/**
 * @param {string} label
 * @param {[string, string][]} options values and their texts
 * @param {string} value
 * @param {(value: string) => void} choose
 */
export function select(label, options, value, choose) {
  const menu = h(
    "select",
    { "aria-label": label, title: label },
    options.map(([key, text]) => h("option", { value: key }, text)),
  );
  menu.value = value;
  menu.addEventListener("change", () => choose(menu.value));
  return menu;
}

/**
 * A row of buttons of which one is pressed.
 * @template {string} Option
 * @param {Option[]} options
 * @param {Option} value
 * @param {(value: Option) => void} choose
 */
export function toggle(options, value, choose) {
  const buttons = options.map((option) => h("button", { "aria-pressed": String(option === value) }, option));
  buttons.forEach((button, i) =>
    button.addEventListener("click", () => {
      for (const other of buttons) other.ariaPressed = String(other === button);
      choose(options[i]);
    }),
  );
  return h("span", { class: "toggle" }, buttons);
}

/**
 * A field that the "/" key focuses.
 * @param {string} label
 * @param {(text: string) => void} change
 */
export function searchField(label, change) {
  const field = h("input", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false" });
  field.addEventListener("input", () => change(field.value));
  return field;
}

/** @param {string} command */
export function copyable(command) {
  const button = h("button", {}, "Copy");
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(command);
    button.textContent = "Copied";
  });
  return h(
    "div",
    { class: "command" },
    h(
      "code",
      {},
      command.split(/( )/).map((word) => (word === " " ? word : h("span", {}, word))),
    ),
    button,
  );
}

const tip = h("div", { class: "tooltip", role: "tooltip", hidden: true });
document.body.append(tip);

/**
 * Shows lines of text beside the pointer, the first as a title.
 * @param {MouseEvent} at
 * @param {...(string | false)} lines
 */
export function showTip(at, ...lines) {
  fill(
    tip,
    lines.map((line) => line && h("div", {}, line)),
  );
  tip.hidden = false;
  const gap = 14;
  const below = at.clientY + gap + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.min(at.clientX + gap, innerWidth - tip.offsetWidth - gap)}px`;
  tip.style.top = `${below ? at.clientY + gap : at.clientY - gap - tip.offsetHeight}px`;
}

export function hideTip() {
  tip.hidden = true;
}

/** @param {unknown} error */
export const failure = (error) =>
  h("p", { class: "note error", role: "alert" }, error instanceof Error ? error.message : String(error));

/**
 * Returns a placeholder, which gives way to what is made of an answer once that has come.
 * @template Answer
 * @param {Promise<Answer>} answer
 * @param {(answer: Answer) => Child | Child[]} show
 */
export function later(answer, show) {
  const placeholder = h("p", { class: "note loading" }, "Reading the trace…");
  answer.then(
    (value) => placeholder.replaceWith(...h("div", {}, show(value)).childNodes),
    (error) => placeholder.replaceWith(failure(error)),
  );
  return placeholder;
}
