// The list of tasks that a person works through: its filters, its order, and their place in it.

import { tenantApi } from "../../api.js";
import { address, here, to } from "../../place.js";
import { caller } from "../../session.js";
import { PAGE_SIZE } from "../../ui/live.js";
import { capital } from "../../ui/text.js";

/** @typedef {List<Task> & {title: string}} TaskGroup */

/** How many tasks are listed past the one that is open, at the least. */
const AHEAD = 10;

export class Queue {
  tenant = here().tenant;
  subject = caller.subject;
  /** How many of each group are listed. */
  most = PAGE_SIZE;
  /** In the list's order. The task that is open keeps its place, even once it has finished. @type {string[]} */
  ids = [];
  /** @type {Set<string>} */
  selected = new Set();
  /** The task that was opened last from the list, or by moving on, and how far down the window its row was.
   * @type {{id: string, top: number} | null} */
  place = null;

  /** @param {Record<string, string>} query The list page's. */
  constructor(query) {
    this.query = query;
  }

  get isOfFinished() {
    return this.query.view === "completed" || this.query.view === "withdrawn";
  }

  get link() {
    return to(["tasks"], this.query);
  }

  /** What the API is asked for, in every group. */
  get filters() {
    const { view, type, workflow, key, q } = this.query;
    return {
      type,
      workflow,
      key,
      q,
      owner: view === "mine" ? this.subject : null,
      for: view === "me" ? this.subject : null,
    };
  }

  /** @returns {Promise<TaskGroup[]>} */
  load() {
    const { view } = this.query;
    /** @type {[string, Query][]} */
    const groups = this.isOfFinished
      ? [[capital(view), { status: view, order: "newest" }]]
      : [
          ["Overdue", { overdue: true }],
          ["Waiting", { overdue: false }],
        ];
    const tasks = tenantApi(this.tenant).at("tasks");
    return Promise.all(
      groups.map(async ([title, filter]) => {
        /** @type {List<Task>} */
        const list = await tasks.list({ ...this.filters, ...filter }, this.most);
        return { title, ...list };
      }),
    );
  }

  /** Takes a newer list's order. If the person's place has gone, the task after it is their place. @param {string[]} ids */
  list(ids) {
    if (this.place) {
      const position = Math.min(this.positionAmong(ids, this.place.id) ?? 0, ids.length - 1);
      this.place.id = ids[position] ?? "";
    }
    this.ids = ids;
  }

  /** The tasks that are now before and after one. @param {string} id @returns {Promise<{previous?: string, next?: string}>} */
  async neighbours(id) {
    this.most = Math.max(this.most, this.ids.indexOf(id) + AHEAD);
    const listed = tasksOf(await this.load()).map((task) => task.id);
    const others = listed.filter((other) => other !== id);
    const position = this.positionAmong(others, id) ?? Math.max(listed.indexOf(id), 0);
    this.ids = others.toSpliced(position, 0, id);
    return { previous: others[position - 1], next: others[position] };
  }

  /** Where a task belongs in a newer list, going by those that were around it. @param {string[]} listed @param {string} id */
  positionAmong(listed, id) {
    const index = this.ids.indexOf(id);
    if (index < 0) return undefined;
    const positions = new Map(listed.map((other, position) => [other, position]));
    const after = this.ids.slice(index).find((other) => positions.has(other));
    if (after) return positions.get(after);
    const before = this.ids.findLast((other) => positions.has(other));
    return before ? listed.indexOf(before) + 1 : 0;
  }

  /** Makes a task the person's place, and opens it. @param {string} id */
  moveTo(id) {
    this.place = { id, top: this.place?.top ?? innerHeight / 3 };
    return openInstead(id);
  }

  /** Gives a task's place to the one that has followed from it. @param {string} id @param {string} heir */
  replace(id, heir) {
    this.ids = this.ids.filter((other) => other !== heir).map((other) => (other === id ? heir : other));
    if (this.place?.id === id) this.place.id = heir;
  }
}

/** Opens a task in place of the one in view, so that Back leads to the list. @param {string} id */
export async function openInstead(id) {
  const shown = new Promise((resolve) => addEventListener("page-shown", resolve, { once: true }));
  location.replace(to(["tasks", id]));
  await shown;
}

/** @type {Queue | undefined} */
let last;

/** The last queue if it `fits`, or else a new one. @param {(queue: Queue) => boolean} fits @param {Record<string, string>} query */
function resume(fits, query) {
  const isSameReader = last?.tenant === here().tenant && last.subject === caller.subject;
  last = last && isSameReader && fits(last) ? last : new Queue(query);
  return last;
}

/** @param {Record<string, string>} query */
export function queueOfList(query) {
  return resume((queue) => address([], queue.query) === address([], query), query);
}

/** The list that a task was opened from, or else all that is to do. @param {string} id */
export function queueOfTask(id) {
  return resume((queue) => queue.ids.includes(id), {});
}

/** @param {TaskGroup[]} groups */
export function tasksOf(groups) {
  return groups.flatMap(({ items }) => items);
}
