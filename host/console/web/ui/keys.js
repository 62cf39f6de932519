// Keyboard shortcuts. They only move about: none approves or changes anything.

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

export function listenForKeys() {
  let previous = "";
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const destination = previous === "g" && ownTenant() && DESTINATIONS.get(event.key);
    previous = event.key;
    if (destination) go(toOwn([destination]));
    else if (event.key === "/") document.getElementById("find")?.focus();
    else if (event.key === "j") moveBy(1);
    else if (event.key === "k") moveBy(-1);
    else if (event.key === "?") showShortcuts();
    else return;
    event.preventDefault();
  });
}

/** @param {number} rows */
function moveBy(rows) {
  const links = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".row-link"))];
  links[Math.max(links.indexOf(/** @type {HTMLElement} */ (document.activeElement)) + rows, 0)]?.focus();
}

export function showShortcuts() {
  const keys = (/** @type {string[]} */ ...names) =>
    h(
      "span.cluster",
      names.map((name) => h("kbd", name)),
    );
  showDialog("Keyboard shortcuts", (close) =>
    h(
      "div.stack",
      properties([
        ["Search", keys("/")],
        ["Next row", keys("j")],
        ["Previous row", keys("k")],
        ["Open the row", keys("Enter")],
        ...[...DESTINATIONS].map(([key, name]) => /** @type {[string, Child]} */ ([`Go to ${name}`, keys("g", key)])),
      ]),
      h("footer", button("Close", close)),
    ),
  );
}
