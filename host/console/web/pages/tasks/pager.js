// From one task to the next, without going back to the list.

import { h } from "../../dom.js";
import { here, to } from "../../place.js";
import { icon } from "../../ui/icons.js";
import { shortcut } from "../../ui/keys.js";
import { openInstead } from "./queue.js";

/** @typedef {import("./queue.js").Queue} Queue */

/** After these, nothing on a task is left for the person who acted. A handoff stays, to show its answer. */
const LAST_WORDS = ["approve", "deny", "resolve", "retry", "skip", "complete"];

/** @param {Queue} queue @param {{previous?: string, next?: string}} neighbours */
export function pager(queue, { previous, next }) {
  /** @param {string | undefined} id @param {string} label @param {string} key @param {string} picture */
  const step = (id, label, key, picture) => {
    const attributes = { "aria-label": label, "data-repeatable": true };
    if (!id) return h("span.tool", icon(picture));
    return shortcut(key, h("a.tool", attributes, moving(queue, id), icon(picture)));
  };
  return h(
    "div.pager",
    h("nav.trail", { "aria-label": "Breadcrumbs" }, shortcut("u", h("a", { href: queue.link }, "Tasks")), icon("next")),
    (previous || next) && [step(previous, "Previous task", "k", "previous"), step(next, "Next task", "j", "next")],
  );
}

/** In place of a finished task's buttons. @param {Queue} queue @param {string | undefined} next */
export function onward(queue, next) {
  return h(
    "div.cluster",
    next && !queue.isOfFinished && h("a.button.primary", moving(queue, next), "Open the next task"),
    h("a.button", { href: queue.link }, "Back to the list"),
  );
}

/** The attributes of a link to a task of the queue. @param {Queue} queue @param {string} id @returns {Attributes} */
function moving(queue, id) {
  /** @param {Event} event */
  const click = (event) => {
    if (event instanceof MouseEvent && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    queue.moveTo(id);
  };
  return { href: to(["tasks", id]), click };
}

/**
 * After an action, opens the exception that a retry has led to or, for someone who came from the list, its next task.
 * @param {Queue} queue
 * @param {TaskActionName} action
 * @param {Task} task As the action has left it.
 */
export async function moveOn(queue, action, { id, type, retried, replaced_by }) {
  const isInView = () => here().path.join("/") === `tasks/${id}`;
  if (retried?.outcome === "failed") {
    if (!replaced_by || !isInView()) return;
    queue.replace(id, replaced_by);
    return openInstead(replaced_by);
  }
  if (queue.place?.id !== id || type === "handoff" || !LAST_WORDS.includes(action)) return;
  const { next } = await queue.neighbours(id).catch(() => ({ next: undefined }));
  if (next && isInView()) await queue.moveTo(next);
}
