// One task: what it asks, what would be sent, and the facts as they are now.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to, toInstance } from "../place.js";
import { live } from "../ui/live.js";
import { badge, callout, card, chips, columns, heading, none, padded, properties } from "../ui/parts.js";
import { capital, moment, momentAndRelative, sentence } from "../ui/text.js";
import { block, fields } from "../ui/values.js";
import { deliveriesCard, deliveriesFor, hookOf } from "./deliveries.js";
import { scheduleOf } from "./schedules.js";
import { decision } from "./task-actions.js";
import { question, subjectOf, taskBadges } from "./tasks.js";

/** Each look reads the tenant's sources again. */
const SECONDS_BETWEEN_LOOKS = 15;
const LONGEST_TITLE = 120;

/** @type {Page} */
export function taskPage({ tenant, path: [, id] }) {
  const api = tenantApi(tenant).at("tasks", id);
  /** @type {Task | undefined} */
  let last;
  const load = async () => {
    last = last?.finished_at && (await isListed(tenant, last)) ? last : await api.get();
    const task = /** @type {Task} */ (last);
    const hook = hookOf(task);
    return { task, deliveries: hook && !task.finished_at ? await deliveriesFor(ofHook(task), task) : [] };
  };
  const ofHook = (/** @type {Task} */ task) => tenantApi(tenant).at("hooks", hookOf(task) ?? "", "deliveries");
  return live(load, ({ task, deliveries }) => draw(task, api, deliveriesCard(deliveries, ofHook(task))), {
    everySeconds: SECONDS_BETWEEN_LOOKS,
  });
}

/** Shows that a finished task has not been erased, without reading its sources. @param {string} tenant @param {Task} task */
async function isListed(tenant, { id, workflow, key, status }) {
  /** @type {List<Task>} */
  const { items } = await tenantApi(tenant).at("tasks").get({ workflow, key, status, order: "newest" });
  return items.some((task) => task.id === id);
}

/** @param {Task} task @param {import("../api.js").Api} api @param {Child} deliveries */
function draw(task, api, deliveries) {
  const isTitle = task.type !== "exception" && task.question.length <= LONGEST_TITLE;
  const schedule = scheduleOf(task);
  const href = task.workflow ? toInstance(task.workflow, task.key) : schedule && to(["schedules", schedule]);
  const subject = href ? h("a", { href }, subjectOf(task)) : subjectOf(task);
  const hasPayload = task.payload !== undefined && task.type !== "handoff";
  return [
    heading({
      trail: [["Tasks", to(["tasks"])]],
      title: isTitle ? question(task) : titleOf(task),
      badges: taskBadges(task),
      lead: [capital(task.type), " for ", subject],
    }),
    standing(task),
    columns(
      [
        !isTitle &&
          card(task.type === "exception" ? "What happened" : "The question", padded(h("p.verbatim", question(task)))),
        deliveries,
        task.log && card("What the workflow printed", padded(block(task.log))),
        hasPayload &&
          card(task.type === "approval" ? "What would be sent" : "The effect's payload", padded(fields(task.payload))),
        Boolean(task.facts?.length) &&
          card("The facts", task.facts?.map(fact), task.finished_at ? "as read for this page" : "as they are now"),
        task.answer !== null && card("The answer", padded(fields(task.answer))),
        !task.finished_at && decision(task, api),
      ],
      card("Details", padded(details(task))),
    ),
  ];
}

/** @param {Task} task */
function titleOf(task) {
  const { type, reason, actions, event } = task;
  if (hookOf(task)) return "Deliveries were not taken";
  if (scheduleOf(task)) return "A schedule's event was refused";
  if (type !== "exception") return type === "approval" ? "An effect needs approval" : "A question for a person";
  if (reason === "needs_human" || actions.includes("resolve")) return "Was this effect applied?";
  if (event) return "An event was not applied";
  return capital(reason ?? type);
}

/** What a person must know before all else. @param {Task} task */
function standing({ type, status, finished_at, resolution, overdue, accept_by, facts = [] }) {
  if (finished_at) {
    const title = status === "completed" ? "This task is done" : "This task was withdrawn";
    return callout(status === "completed" ? "good" : "warn", title, h("p", sentence(resolution ?? "")));
  }
  const named = (/** @type {Fact[]} */ some) =>
    [...new Set(some.map(({ source, key }) => `${source}/${key}`))].join(", ");
  const [changed, unread] = [facts.filter((each) => each.changed), facts.filter((each) => each.error)];
  const consequence =
    type === "approval"
      ? "Approving will be refused: nothing is sent, and the effect ends as stale."
      : "Check that the task still makes sense.";
  return [
    changed.length > 0 &&
      callout(
        "bad",
        "The facts have changed",
        h("p", `The workflow saw something else in ${named(changed)}. ${consequence}`),
      ),
    unread.length > 0 &&
      callout(
        "warn",
        "Some facts cannot be read",
        h("p", `No answer from ${named(unread)}.`, type === "approval" && " It cannot be approved until there is one."),
      ),
    overdue &&
      accept_by &&
      callout(
        "warn",
        "Nobody has accepted this in time",
        h("p", "It was due by ", moment(accept_by), ", and can still be accepted."),
      ),
  ];
}

/** @param {Fact} fact */
function fact({ source, key, fields: pointers, value, changed, error }) {
  const nameOf = (/** @type {string} */ pointer) => (pointers.length && pointer.slice(1)) || pointer;
  const verdict = error
    ? badge("Cannot be read", "warn")
    : changed
      ? badge("Changed", "bad")
      : badge("Unchanged", "good");
  const body = error
    ? h("p", sentence(error))
    : value === null
      ? none("There is no such record.")
      : fields(value, nameOf);
  return h("div.fact", h("div.spread", h("h3", `${source}/${key}`), verdict), body);
}

/** @param {Task} task */
function details(task) {
  const isAwaited = task.status === "open" || task.status === "assigned";
  return properties([
    ["Assignee", task.owner ?? none("Nobody")],
    ["Approvers", task.type === "approval" && (task.approvers ? chips(task.approvers) : "Any operator")],
    ["Requested for", task.requested_at && momentAndRelative(task.requested_at)],
    ["Accepted for", task.at && momentAndRelative(task.at)],
    ["Accept by", isAwaited && task.accept_by && momentAndRelative(task.accept_by)],
    ["Opened", momentAndRelative(task.created_at)],
    ["Finished", task.finished_at && momentAndRelative(task.finished_at)],
    ["Cause", task.reason && h("code", task.reason)],
    ["Event", task.event && h("span.id", task.event)],
    ["Effect", task.effect && h("span.id", task.effect)],
    ["Task", h("span.id", task.id)],
  ]);
}
