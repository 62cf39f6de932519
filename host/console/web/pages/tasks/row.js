// A task as one row of a list.

import { h } from "../../dom.js";
import { to } from "../../place.js";
import { icon } from "../../ui/icons.js";
import { rowLink } from "../../ui/parts.js";
import { capital, moment, relative, sentence } from "../../ui/text.js";
import { gist } from "../../ui/values.js";
import { question, subjectOf, taskBadges } from "./wording.js";

/** By the task's id. @type {Map<string, Promise<string>>} */
let gists = new Map();

/**
 * A line of each open approval's payload, since a title cannot be trusted to tell what is sent. A payload never
 * changes, so each is fetched once, and from its effect, since getting the task would read every source again.
 * @param {import("../../api.js").Api} api The tenant's.
 * @param {Task[]} tasks
 * @returns {Promise<Record<string, string>>}
 */
export async function payloadGists(api, tasks) {
  const fetchGist = (/** @type {Task} */ { id, workflow, key, effect }) =>
    api
      .at("workflows", workflow, "instances", key, "effects", effect ?? "")
      .get()
      .then(
        ({ payload }) => (payload === undefined ? "" : gist(payload)),
        () => {
          gists.delete(id);
          return "";
        },
      );
  const open = tasks.filter(({ type, finished_at }) => type === "approval" && !finished_at);
  gists = new Map(open.map((task) => [task.id, gists.get(task.id) ?? fetchGist(task)]));
  return Object.fromEntries(await Promise.all([...gists].map(async ([id, found]) => [id, await found])));
}

/** @param {Task} task @param {{payload?: string, selector?: Child}} [extras] */
export function taskRow(task, { payload, selector } = {}) {
  const when = task.at ?? task.requested_at;
  const details = [
    task.type === "approval" && task.connector ? `Approval on ${task.connector}` : capital(task.type),
    subjectOf(task),
    task.owner && `with ${task.owner}`,
    when && ["for ", moment(when)],
    task.resolution && sentence(task.resolution),
  ];
  return h(
    "li.task",
    { "data-task": task.id },
    selector,
    h(`div.medallion.${task.type === "exception" ? "warn" : "accent"}`, icon(task.type)),
    h(
      "div.row-body",
      h("div.question", rowLink(to(["tasks", task.id]), question(task))),
      payload && h("div.gist", payload),
      h(
        "div.meta",
        details.map((detail) => detail && h("span", detail)),
      ),
    ),
    h(
      "div.row-end",
      h("div.cluster", taskBadges(task)),
      h("span.muted", relative(task.finished_at ?? task.created_at)),
    ),
  );
}
