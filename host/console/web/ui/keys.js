// Keyboard shortcuts. They move about, select and open dialogs. None approves or changes anything.

import { h } from "../dom.js";
import { go } from "../place.js";
import { ownTenant, toOwn } from "../session.js";
import { showDialog } from "./forms.js";
import { button, properties } from "./parts.js";

const DESTINATIONS = new Map([
  ["o", "overview"],
  ["t", "tasks"],
  ["i", "instances"],
  ["e", "effects"],
  ["w", "workflows"],
]);
/** @type {[string, string[]][]} */
const EVERYWHERE = [
  ["Search", ["/"]],
  ["Next row", ["j"]],
  ["Previous row", ["k"]],
  ["Open the row", ["Enter"]],
];
/** @type {[string, string[]][]} */
const FOR_TASKS = [
  ["Search tasks", ["f"]],
  ["Select the row", ["x"]],
  ["Select all", ["*"]],
  ["Next task", ["j"]],
  ["Previous task", ["k"]],
  ["Back to the list", ["u"]],
  ["Approve, accept", ["a"]],
  ["Deny", ["d"]],
  ["Retry", ["r"]],
  ["Skip", ["s"]],
  ["Complete", ["c"]],
  ["Assign to me", ["m"]],
  ["Assign", ["o"]],
];

/** Gives a control of the page a key. @param {string} key @param {HTMLElement} control */
export function shortcut(key, control) {
  control.ariaKeyShortcuts = key;
  control.title = `${control.ariaLabel ?? "Shortcut"}: ${key}`;
  return control;
}

export function listenForKeys() {
  let previous = "";
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (!(target instanceof Element) || event.ctrlKey || event.metaKey || event.altKey) return;
    const isLeavingFilter = key === "ArrowDown" && target.matches(".filters [type=search]");
    if (!isLeavingFilter && target.closest("input:not([type=checkbox]), textarea, select, dialog")) return;
    const destination = previous === "g" && ownTenant() && DESTINATIONS.get(key);
    const control = document.querySelector(`main [aria-keyshortcuts="${CSS.escape(key)}"]`);
    previous = key;
    if (destination) go(toOwn([destination]));
    else if (control instanceof HTMLElement) event.repeat || reach(control);
    else if (key === "/") document.getElementById("find")?.focus();
    else if (key === "j" || isLeavingFilter) moveBy(1);
    else if (key === "k") moveBy(-1);
    else if (key === "x") target.closest("li")?.querySelector("input")?.click();
    else if (key === "?") showShortcuts();
    else return;
    event.preventDefault();
  });
}

/** A button that acts at once only gets the focus, so that it takes Enter as well. @param {HTMLElement} control */
function reach(control) {
  if (control.matches("[data-at-once], [type=search]")) control.focus();
  else control.click();
}

/** From the row that has the focus, or else to the first that is in view. @param {number} rows */
function moveBy(rows) {
  const links = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".row-link"))];
  const current = links.findIndex((link) => link.closest("li, tr")?.contains(document.activeElement));
  const firstInView = links.find((link) => link.getBoundingClientRect().top > 0);
  (current < 0 ? firstInView : links[current + rows])?.focus();
}

export function showShortcuts() {
  /** @param {[string, string[]][]} shortcuts */
  const table = (shortcuts) =>
    properties(
      shortcuts.map(([what, keys]) => [
        what,
        h(
          "span.cluster",
          keys.map((key) => h("kbd", key)),
        ),
      ]),
    );
  /** @type {[string, string[]][]} */
  const destinations = [...DESTINATIONS].map(([key, name]) => [`Go to ${name}`, ["g", key]]);
  showDialog("Keyboard shortcuts", (close) =>
    h(
      "div.stack.shortcuts",
      table([...EVERYWHERE, ...destinations]),
      h("h3", "Tasks"),
      table(FOR_TASKS),
      h("p.muted", "A key opens an action's dialog, or goes to its button. Nothing is done until you confirm."),
      h("footer", button("Close", close)),
    ),
  );
}
