// Runs what a person asked for, and tells them how it went.

import { Problem } from "../api.js";
import { h } from "../dom.js";
import { icon } from "./icons.js";
import { refresh } from "./live.js";
import { button, callout } from "./parts.js";
import { sentence } from "./text.js";

const toasts = /** @type {HTMLElement} */ (document.getElementById("toasts"));

/** Stops a form, to show what a person must know before they go on. */
export class Caution extends Error {
  /** @param {string} title @param {Child} explanation @param {Child} [consent] A checkbox, with which to go on. */
  constructor(title, explanation, consent) {
    super(title);
    this.explanation = explanation;
    this.consent = consent;
  }
}

/** @param {unknown} error @param {string} [title] */
export function failure(error, title = "") {
  if (error instanceof Caution) {
    return h("div", { role: "alert" }, callout("warn", error.message, error.explanation, error.consent));
  }
  const problems = error instanceof Problem ? error.problems : [];
  const detail = sentence(error instanceof Error ? error.message : String(error));
  const list =
    problems.length > 0 &&
    h(
      "ul",
      problems.map((problem) => h("li", sentence(problem))),
    );
  return h("div", { role: "alert" }, callout("bad", title, h("p", detail), list));
}

export function clearToasts() {
  toasts.replaceChildren();
}

/** A refusal must not be taken to be about the next page. */
export function clearFailure() {
  if (toasts.querySelector("[role=alert]")) clearToasts();
}

/** Good news goes by itself, and anything else stays until it is dismissed. @param {Child} content */
function toast(content, isFleeting = false) {
  const dismiss = h("button.tool", { type: "button", "aria-label": "Dismiss", click: clearToasts }, icon("close"));
  const shown = h("div.toast", content, dismiss);
  toasts.replaceChildren(shown);
  if (isFleeting) setTimeout(() => shown.remove(), 5000);
}

/** @param {string} message @param {string[]} [warnings] */
export function announce(message, warnings = []) {
  const details = warnings.map((warning) => h("p", sentence(warning)));
  toast(callout(warnings.length ? "warn" : "good", message, details), !warnings.length);
}

/** @param {unknown} error */
export function announceFailure(error) {
  const isRefusal = error instanceof Problem && error.status >= 400 && error.status < 500;
  const isCaution = error instanceof Caution;
  toast(failure(isCaution ? error.message : error, isRefusal ? "The host refused" : "That did not go through"));
}

/**
 * A button that does something at once, and cannot be pressed again meanwhile.
 * @param {string} label
 * @param {() => Promise<unknown>} act
 * @param {string} [look]
 */
export function actionButton(label, act, look) {
  const press = async () => {
    if (pressed.ariaDisabled) return;
    pressed.ariaDisabled = "true";
    await act().catch(announceFailure);
    await refresh();
    pressed.ariaDisabled = null;
  };
  const pressed = button(label, press, look);
  return pressed;
}
