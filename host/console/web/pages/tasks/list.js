// What waits for a person, overdue first.

import { tenantApi } from "../../api.js";
import { fill, h } from "../../dom.js";
import { here, to } from "../../place.js";
import { may } from "../../session.js";
import { filters, searchFilter, select } from "../../ui/forms.js";
import { shortcut } from "../../ui/keys.js";
import { growing, update } from "../../ui/live.js";
import { button, card, empty, heading, tabs } from "../../ui/parts.js";
import { counted } from "../../ui/text.js";
import { retryAll } from "./batch.js";
import { queueOfList, tasksOf } from "./queue.js";
import { payloadGists, taskRow } from "./row.js";
import { Selection } from "./selection.js";

/** @typedef {import("./queue.js").Queue} Queue */

const VIEWS = [
  ["", "To do"],
  ["me", "For me"],
  ["mine", "Mine"],
  ["completed", "Completed"],
  ["withdrawn", "Withdrawn"],
];
const TYPES = [
  ["", "All types"],
  ["approval", "Approvals"],
  ["handoff", "Handoffs"],
  ["exception", "Exceptions"],
];
const TYPING_PAUSE_MS = 200;

/** @type {Page} */
export async function tasksPage({ tenant, query }) {
  const api = tenantApi(tenant);
  const queue = queueOfList(query);
  const selection = may("operate") && !queue.isOfFinished ? new Selection(queue.selected) : null;

  /** @param {number} most */
  const load = async (most) => {
    queue.most = most;
    const groups = await queue.load();
    return { groups, gists: await payloadGists(api, tasksOf(groups)), search: queue.query.q };
  };
  /** @param {Awaited<ReturnType<typeof load>>} found @param {() => Child} more */
  const draw = ({ groups, gists }, more) => {
    queue.list(tasksOf(groups).map(({ id }) => id));
    selection?.offer(tasksOf(groups));
    const row = (/** @type {Task} */ task) =>
      taskRow(task, { payload: gists[task.id], selector: selection?.box(task) });
    const cards = groups
      .filter(({ items }) => items.length)
      .map(({ title, items, next }) =>
        card(title, [h("ul.rows", items.map(row)), next && more()], !next && counted(items.length, "task")),
      );
    return cards.length ? cards : card(null, nothing(queue.query));
  };
  const [workflows, list] = await Promise.all([api.at("workflows").list(), growing(load, draw, undefined, queue.most)]);
  keepPlace(queue, list);

  const mayRetryAll = may("operate") && query.type === "exception" && !query.view;
  return [
    heading({ title: "Tasks", actions: mayRetryAll && button("Retry all…", () => retryAll(queue.filters)) }),
    toolbar(queue, list, workflows.items),
    selection?.bar,
    list,
  ];
}

/** @param {Queue} queue @param {HTMLElement} list @param {Workflow[]} workflows */
function toolbar(queue, list, workflows) {
  const { view = "", type, workflow, key, q } = queue.query;
  const viewTabs = () =>
    tabs(VIEWS.map(([name, label]) => [label, to(["tasks"], { ...queue.query, view: name }), name === view]));
  const views = h("div.contents", viewTabs());
  const search = searchFilter("q", "Search tasks", q);
  const field = /** @type {HTMLInputElement} */ (shortcut("f", search[1]));
  // Only the list is drawn again, so that the typing is not interrupted.
  const narrow = () => {
    if (!field.isConnected || here().path.join("/") !== "tasks") return;
    queue.query = { ...queue.query, q: field.value.trim() };
    history.replaceState(null, "", queue.link);
    fill(views, viewTabs());
    update(list);
  };
  let timer = 0;
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(narrow, TYPING_PAUSE_MS);
  });
  return h(
    "div.toolbar",
    views,
    filters([
      search,
      ...(key ? [searchFilter("key", "Instance key", key)] : []),
      ["Type", select("type", TYPES, type)],
      ["Workflow", select("workflow", [["", "All workflows"], ...workflows.map(({ name }) => [name])], workflow)],
    ]),
  );
}

/** Notes where a row is when it is opened. On the way back it is there again, or the one after it is.
 * @param {Queue} queue @param {HTMLElement} list */
function keepPlace(queue, list) {
  list.addEventListener("click", ({ target }) => {
    const row = target instanceof Element && target.closest(".row-link")?.closest("li");
    if (row) queue.place = { id: row.dataset.task ?? "", top: row.getBoundingClientRect().top };
  });
  const restore = () => {
    const { place } = queue;
    if (!place || !list.isConnected) return;
    queue.place = null;
    const row = list.querySelector(`[data-task="${CSS.escape(place.id)}"]`);
    if (!row) return;
    scrollBy(0, row.getBoundingClientRect().top - place.top);
    row.querySelector("a")?.focus({ preventScroll: true });
  };
  addEventListener("page-shown", restore, { once: true });
}

/** @param {Record<string, string>} query */
function nothing({ view, type, workflow, key, q }) {
  if (type || workflow || key || q)
    return empty("search", "No task matches", h("a", { href: to(["tasks"], { view }) }, "Clear the filters"));
  if (view === "me")
    return empty(
      "good",
      "Nothing waits for you",
      "What you may approve, and what is yours or your groups', appears here.",
    );
  if (view === "mine")
    return empty("tasks", "Nothing is assigned to you", "Tasks that you take, or are given, appear here.");
  if (view) return empty("tasks", `No ${view} tasks`, "A finished task is kept for as long as its instance.");
  return empty("good", "Nothing waits for a person", "Approvals, handoffs and exceptions appear here as they come up.");
}
