// Form controls, dialogs and filters.

import { fill, h } from "../dom.js";
import { parseTyped, stringify } from "../json.js";
import { go, here, to } from "../place.js";
import { announceFailure, failure } from "./feedback.js";
import { refresh } from "./live.js";
import { button } from "./parts.js";
import { fieldTime } from "./text.js";

let fieldsMade = 0;

/** @param {string} label @param {HTMLElement} control @param {Child} [hint] */
export function field(label, control, hint) {
  const id = `field-${++fieldsMade}`;
  control.id = id;
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  return h("div.field", h("label", { for: id }, label), control, hint && h("small", { id: `${id}-hint` }, hint));
}

/** Required, unless `attributes` says otherwise. @param {string} name @param {Attributes} [attributes] */
export function input(name, attributes) {
  return h("input", {
    name,
    required: true,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    ...attributes,
  });
}

/** @param {string} name @param {string} value @param {Attributes} [attributes] */
export function textArea(name, value, attributes) {
  const rows = Math.min(Math.max(value.split("\n").length + 1, 4), 18);
  const area = h("textarea", { name, rows, required: true, spellcheck: "false", autocapitalize: "off", ...attributes });
  return Object.assign(area, { value });
}

/** A field for JSON, to be read with `Entered.json`. @param {string} label @param {string} name @param {unknown} value @param {Child} [hint] */
export function jsonField(label, name, value, hint) {
  return field(label, textArea(name, stringify(value, 2), { class: "code" }), hint);
}

/** A field for a time in the browser's zone, to be read with `Entered.time`. @param {string} name @param {Attributes} [attributes] */
export function timeInput(name, attributes) {
  return input(name, { type: "datetime-local", ...attributes });
}

/** To be read with `Entered.reason`. */
export function reasonField() {
  return field("Reason", input("reason", { required: false, spellcheck: "true" }), "Optional. Others will see it.");
}

/** @param {string} name @param {string[][]} options Values, each with a label if that differs. @param {string} [chosen] */
export function select(name, options, chosen) {
  return h(
    "select",
    { name },
    options.map(([value, label = value]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/** @param {string} name @param {Child} label @param {Attributes} [attributes] */
export function checkbox(name, label, attributes) {
  return h("label.check", h("input", { type: "checkbox", name, ...attributes }), h("span", label));
}

/** What a form holds. */
export class Entered extends FormData {
  /** @param {string} name */
  text(name) {
    return String(this.get(name) ?? "");
  }

  /** @param {string} name */
  json(name) {
    return parseTyped(this.text(name));
  }

  reason() {
    return this.text("reason").trim() || undefined;
  }

  /** In RFC 3339, unless it is empty. @param {string} name */
  time(name) {
    return this.text(name) ? new Date(this.text(name)).toISOString() : undefined;
  }
}

/**
 * A form that shows its own failure and keeps what was typed. A request cannot be called back once it has left, so
 * while `run` is at work the form offers no other button, and its dialog does not close.
 * @param {Child} body
 * @param {Child} buttons
 * @param {(entered: Entered) => Promise<unknown>} run
 */
export function form(body, buttons, run) {
  const problem = h("div.contents");
  /** @param {Event} event */
  const submit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    // First, since the last failure may hold a checkbox.
    const entered = new Entered(/** @type {HTMLFormElement} */ (element));
    element.ariaBusy = "true";
    problem.replaceChildren();
    await run(entered).catch(report);
    element.ariaBusy = null;
  };
  /** @param {unknown} error */
  const report = (error) => {
    // The person may have gone to another page meanwhile.
    if (!element.checkVisibility()) return announceFailure(error);
    fill(problem, failure(error));
    footer.scrollIntoView({ block: "nearest" });
  };
  const footer = h("footer", h("span.working", { role: "status" }, "Under way, and cannot be stopped"), buttons);
  const element = h("form.stack", { submit }, body, problem, footer);
  return element;
}

// Refusing a dialog's `cancel` event is not enough, since a browser closes it at the second Escape.
for (const type of ["keydown", "cancel"]) {
  const refuseWhileBusy = (/** @type {Event} */ event) => {
    const isLeaving = !(event instanceof KeyboardEvent) || event.key === "Escape";
    if (isLeaving && document.querySelector("dialog[open] form[aria-busy]")) event.preventDefault();
  };
  addEventListener(type, refuseWhileBusy, { capture: true });
}

/** @param {string} title @param {(close: () => void) => Child} body */
export function showDialog(title, body) {
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog", { "aria-label": title, close: () => dialog.remove() }));
  fill(
    dialog,
    h("h2", title),
    body(() => dialog.close()),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * @typedef {{title: string, body: Child, confirm: string, isDangerous?: boolean}} Question
 */

/**
 * Asks before doing something. The dialog stays open if `run` fails.
 * @param {Question & {run: (entered: Entered) => Promise<unknown>}} question
 */
export function ask({ title, body, confirm, isDangerous, run }) {
  showDialog(title, (close) => {
    const buttons = [button("Cancel", close), h(`button.button.${isDangerous ? "danger" : "primary"}`, confirm)];
    return form(body, buttons, async (entered) => {
      // The page is brought up to date first, or the next change would start from the tag before this one.
      await run(entered).finally(refresh);
      close();
    });
  });
}

/**
 * Controls whose values are the page's query, so that a filtered list can be linked to.
 * @param {[label: string, control: HTMLElement][]} controls
 */
export function filters(controls) {
  /** @param {Event} event */
  const apply = (event) => {
    event.preventDefault();
    // A time changes with each digit, and a new page would interrupt the typing.
    if (event.type === "change" && isTime(event.target)) return;
    const { path, query } = here();
    const entered = new Entered(/** @type {HTMLFormElement} */ (element));
    // In UTC, so that a link means the same in every zone.
    const read = (/** @type {string} */ name) =>
      times.includes(name) ? entered.time(name) : entered.text(name).trim();
    go(to(path, { ...query, ...Object.fromEntries([...entered.keys()].map((name) => [name, read(name)])) }));
  };
  const times = controls.flatMap(([, control]) => (isTime(control) ? control.name : []));
  const dressed = controls.map(([label, control]) => {
    control.ariaLabel = label;
    if (!isTime(control)) return control;
    control.addEventListener("blur", (event) => control.value !== control.defaultValue && apply(event));
    return h("div.prefixed", h("span", { "aria-hidden": "true" }, label), control);
  });
  // Enter submits a form with several fields only if it has a button.
  const element = h(
    "form.filters",
    { submit: apply, change: apply },
    dressed,
    h("input", { type: "submit", hidden: true }),
  );
  return element;
}

/** @param {string} name @param {string} label @param {string} [value] @returns {[string, HTMLElement]} */
export function searchFilter(name, label, value) {
  return [label, input(name, { type: "search", required: false, placeholder: label, value })];
}

/** @param {string} name @param {string} label @param {string} [at] @returns {[string, HTMLElement]} */
export function timeFilter(name, label, at) {
  return [label, timeInput(name, { required: false, value: at && fieldTime(at).slice(0, 16) })];
}

/** @param {unknown} control @returns {control is HTMLInputElement} */
function isTime(control) {
  return control instanceof HTMLInputElement && control.type === "datetime-local";
}
