// Runs what a person asked for, and tells them how it went.

import { Problem } from "../api.js";
import { h } from "../dom.js";
import { icon } from "./icons.js";
import { refresh } from "./live.js";
import { button, callout } from "./parts.js";
import { sentence } from "./text.js";

/** The shell gives it a place of its own, so that it covers nothing. */
export const toasts = /** @type {HTMLElement} */ (document.getElementById("toasts"));

/** Stops a form, to show what a person must know before they go on. */
export class Caution extends Error {
  /** @param {string} title @param {Child} explanation @param {Child} [consent] A checkbox, with which to go on. */
  constructor(title, explanation, consent) {
    super(title);
    this.explanation = explanation;
    this.consent = consent;
  }
}

/** A failure that is no refusal, and has a title of its own. */
export class Verdict extends Error {
  /** @param {Tone} tone @param {string} title @param {string} detail */
  constructor(tone, title, detail) {
    super(detail);
    this.tone = tone;
    this.title = title;
  }
}

/** @param {unknown} error @param {string} [title] */
export function failure(error, title = "") {
  if (error instanceof Verdict) {
    return h("div", { role: "alert" }, callout(error.tone, error.title, h("p", sentence(error.message))));
  }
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
  const shown = h(isFleeting ? "div.toast.fleeting" : "div.toast", content, dismiss);
  toasts.replaceChildren(shown);
  if (isFleeting) setTimeout(() => shown.remove(), 5000);
}

/** @param {string} message @param {string[]} [warnings] */
export function announce(message, warnings = []) {
  const details = warnings.map((warning) => h("p", sentence(warning)));
  toast(callout(warnings.length ? "warn" : "good", message, details), !warnings.length);
}

/** @param {Outcome} outcome @param {Child} [subject] What it is about. */
export function announceOutcome({ tone, title, detail }, subject) {
  const content = callout(tone, title, subject, detail && h("p", sentence(detail)));
  toast(tone === "bad" ? h("div", { role: "alert" }, content) : content, tone === "good");
}

/** @param {unknown} error */
export function announceFailure(error) {
  // Without an answer from the host itself, a change may have been made or not.
  const status = error instanceof Problem ? error.status : null;
  const title =
    status === null
      ? "That did not go through"
      : status >= 400 && status < 500
        ? "The host refused"
        : "That was not confirmed";
  toast(failure(error instanceof Caution ? error.message : error, title));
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
  pressed.toggleAttribute("data-at-once");
  return pressed;
}
