// One task: what it asks, what would be sent, and the facts as they are now.

import { tenantApi } from "../../api.js";
import { h } from "../../dom.js";
import { to, toInstance } from "../../place.js";
import { live } from "../../ui/live.js";
import { badge, card, columns, heading, none, padded, properties } from "../../ui/parts.js";
import { capital, momentAndRelative, sentence } from "../../ui/text.js";
import { block, fields } from "../../ui/values.js";
import { deliveriesCard, deliveriesFor, hookOf } from "../deliveries.js";
import { ENDINGS } from "../effects.js";
import { scheduleOf } from "../schedules.js";
import { approvalsCard, sendingCard } from "./approval.js";
import { Buttons } from "./buttons.js";
import { decision } from "./decision.js";
import { moveOn, onward, pager } from "./pager.js";
import { groupsNamedBy, named } from "./people.js";
import { queueOfTask } from "./queue.js";
import { standing } from "./standing.js";
import { question, subjectOf, taskBadges, wasRetried } from "./wording.js";

/** Each look reads the tenant's sources again. */
const SECONDS_BETWEEN_LOOKS = 15;
/** The first looks at a finished task come sooner, while what follows from it is awaited. */
const QUICK_LOOKS = { count: 8, seconds: 2 };
const LONGEST_TITLE = 120;

/** @type {Page} */
export function taskPage({ tenant, path: [, id] }) {
  const tasks = tenantApi(tenant).at("tasks");
  const queue = queueOfTask(id);
  const ofHook = (/** @type {Task} */ task) => tenantApi(tenant).at("hooks", hookOf(task) ?? "", "deliveries");
  /** @type {{task?: Task, heir?: Task}} */
  let last = {};
  let quickLooks = QUICK_LOOKS.count;

  const read = async () => {
    if (last.task && isSettled(last.task) && (await isListed(tasks, last.task))) return { ...last, task: last.task };
    /** @type {Task} */
    const task = await tasks.at(id).get();
    /** @type {Task | undefined} */
    const heir = task.replaced_by ? await tasks.at(task.replaced_by).get() : undefined;
    return { task, heir };
  };
  const load = async () => {
    const [{ task, heir }, neighbours] = await Promise.all([read(), queue.neighbours(id).catch(() => ({}))]);
    last = { task, heir };
    const deliveries = hookOf(task) && !task.finished_at ? await deliveriesFor(ofHook(task), task) : [];
    return { task, heir, neighbours, deliveries, groups: await groupsNamedBy(task) };
  };
  /** @param {Awaited<ReturnType<typeof load>> & {neighbours: {next?: string}}} found */
  const draw = ({ task, heir, neighbours, deliveries, groups }) => [
    pager(queue, neighbours),
    header(task),
    standing(task, heir, queue),
    columns(
      [
        cards(task, deliveriesCard(deliveries, ofHook(task))),
        task.finished_at
          ? onward(queue, neighbours.next)
          : decision(new Buttons(task, (action, after) => moveOn(queue, action, after)), groups),
      ],
      [task.type === "approval" && approvalsCard(task, groups), card("Details", padded(details(task, groups)))],
    ),
  ];
  const everySeconds = () =>
    last.task?.finished_at && !isSettled(last.task) && quickLooks-- > 0 ? QUICK_LOOKS.seconds : SECONDS_BETWEEN_LOOKS;
  return live(load, draw, { everySeconds });
}

/** Whether it has finished, and nothing more can follow from it. @param {Task} task */
function isSettled(task) {
  const { type, finished_at, replaced_by, effect_status, denial } = task;
  if (!finished_at) return false;
  if (type !== "approval") return !wasRetried(task) || Boolean(replaced_by);
  if (denial || effect_status === "succeeded") return true;
  return Boolean(replaced_by) && ENDINGS.includes(effect_status ?? "");
}

/** Shows that a finished task has not been erased, without reading its sources.
 * @param {import("../../api.js").Api} tasks @param {Task} task */
async function isListed(tasks, { id, workflow, key, status }) {
  /** @type {List<Task>} */
  const { items } = await tasks.get({ workflow, key, status, order: "newest" });
  return items.some((task) => task.id === id);
}

/** @param {Task} task */
function isTitle({ type, question }) {
  return type !== "exception" && question.length <= LONGEST_TITLE;
}

/** @param {Task} task */
function header(task) {
  const schedule = scheduleOf(task);
  const href = task.workflow ? toInstance(task.workflow, task.key) : schedule && to(["schedules", schedule]);
  return heading({
    title: isTitle(task) ? question(task) : titleOf(task),
    badges: taskBadges(task),
    lead: [capital(task.type), " for ", href ? h("a", { href }, subjectOf(task)) : subjectOf(task)],
  });
}

/** @param {Task} task @param {Child} deliveries */
function cards(task, deliveries) {
  const { type, log, payload, facts = [], answer, finished_at } = task;
  return [
    !isTitle(task) &&
      card(type === "exception" ? "What happened" : "The question", padded(h("p.verbatim", question(task)))),
    deliveries,
    log && card("What the workflow printed", padded(block(log))),
    type === "approval" && sendingCard(task),
    type === "exception" && payload !== undefined && card("The effect's payload", padded(fields(payload))),
    facts.length > 0 && card("The facts", facts.map(fact), finished_at ? "as read for this page" : "as they are now"),
    answer !== null && card("The answer", padded(fields(answer))),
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

/** @param {Task} task @param {import("./people.js").Groups} groups */
function details(task, groups) {
  const isAwaited = task.status === "open" || task.status === "assigned";
  return properties([
    ["Assignee", task.owner ? named(task.owner, groups) : none("Nobody")],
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
