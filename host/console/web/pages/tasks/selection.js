// Ticking tasks in the list, and the bar that acts on those that are ticked.

import { h } from "../../dom.js";
import { shortcut } from "../../ui/keys.js";
import { replaceKeepingPlace } from "../../ui/live.js";
import { button } from "../../ui/parts.js";
import { askForBatch, BATCHES } from "./batch.js";
import { nameOf } from "./wording.js";

export class Selection {
  /** @type {Task[]} */
  tasks = [];
  /** @type {Map<string, HTMLInputElement>} */
  boxes = new Map();
  /** Where a range that is ticked with Shift begins. */
  anchor = "";
  all = tickBox({ name: "all", click: () => this.set(this.tasks, this.all.checked) });
  count = h("span");
  buttons = h("div.batches");
  /** It is there, and of one height, whatever is ticked. So no row moves under the pointer. */
  bar = h("div.selection", h("label.check", shortcut("*", this.all), this.count), this.buttons);

  /** @param {Set<string>} ids Those that are ticked. */
  constructor(ids) {
    this.ids = ids;
  }

  /** Nothing stays ticked that is not in view. @param {Task[]} tasks Those that are listed now. */
  offer(tasks) {
    const listed = new Set(tasks.map(({ id }) => id));
    for (const id of this.ids) if (!listed.has(id)) this.ids.delete(id);
    this.tasks = tasks;
    this.boxes.clear();
    this.show();
  }

  /** @param {Task} task */
  box(task) {
    /** @param {Event} event */
    const click = (event) => {
      const isRange = event instanceof MouseEvent && event.shiftKey;
      this.set(isRange ? this.between(this.anchor, task.id) : [task], box.checked);
      this.anchor = task.id;
    };
    const box = tickBox({
      name: task.id,
      "aria-label": `Select ${nameOf(task)}`,
      checked: this.ids.has(task.id),
      click,
    });
    this.boxes.set(task.id, box);
    return h("label.check.selector", box);
  }

  /** @param {string} first @param {string} last */
  between(first, last) {
    const ends = [first, last].map((id) => this.tasks.findIndex((task) => task.id === id)).filter((end) => end >= 0);
    return this.tasks.slice(Math.min(...ends), Math.max(...ends) + 1);
  }

  /** @param {Task[]} tasks @param {boolean} isTicked */
  set(tasks, isTicked) {
    for (const { id } of tasks) {
      if (isTicked) this.ids.add(id);
      else this.ids.delete(id);
    }
    this.show();
  }

  get ticked() {
    return this.tasks.filter(({ id }) => this.ids.has(id));
  }

  show() {
    const { ticked, tasks } = this;
    for (const [id, box] of this.boxes) box.checked = this.ids.has(id);
    this.bar.hidden = tasks.length === 0;
    this.all.checked = ticked.length > 0 && ticked.length === tasks.length;
    this.all.indeterminate = ticked.length > 0 && !this.all.checked;
    this.count.textContent = ticked.length ? `${ticked.length} selected` : "Select all";
    const untick = (/** @type {Task} */ task) => this.set([task], false);
    const buttons = BATCHES.filter(({ fits }) => ticked.some(fits)).map((batch) =>
      shortcut(
        batch.key,
        button(`${batch.verb}…`, () => askForBatch(batch, this.ticked, untick), "small"),
      ),
    );
    const hint = h("span.hint", h("kbd", "j"), h("kbd", "k"), "move", h("kbd", "x"), "select", h("kbd", "?"), "more");
    replaceKeepingPlace(this.buttons, ticked.length ? buttons : hint);
  }
}

/** @param {Attributes} attributes */
function tickBox(attributes) {
  return /** @type {HTMLInputElement} */ (h("input", { type: "checkbox", ...attributes }));
}
