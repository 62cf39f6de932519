// Adding, editing and deleting a connector, a source or a hook.

import { h } from "../dom.js";
import { askToChange } from "../ui/conflict.js";
import { announce, Caution } from "../ui/feedback.js";
import { ask, checkbox, field, input, jsonField } from "../ui/forms.js";
import { counted } from "../ui/text.js";

/**
 * @typedef {import("../api.js").Api} Api
 * @typedef {import("../ui/forms.js").Entered} Entered
 * @typedef {{noun: string, loss: string, example: object}} Wording
 */

const DRY_RUN = { dry_run: true };

/** @param {Api} api The list's. @param {Wording} wording @param {string} [name] */
export function add(api, { noun, example }, name) {
  ask({
    title: `Add a ${noun}`,
    body: [field("Name", input("name", { value: name })), configurationField(example)],
    confirm: "Save",
    run: (entered) => save(entered, (body, query) => api.at(entered.text("name").trim()).create(body, query)),
  });
}

/** @param {Api} api The list's. @param {Resource} resource */
export function edit(api, resource) {
  askToChange(
    { ...target(api, resource), consent: "Save my text over these changes" },
    {
      title: `Edit ${resource.name}`,
      body: configurationField(configurationOf(resource)),
      confirm: "Save",
      run: (entered, api) => save(entered, (body, query) => api.put(body, query)),
    },
  );
}

/** @param {Api} api The list's. @param {Wording} wording @param {Resource} resource */
export function remove(api, { noun, loss }, resource) {
  askToChange(target(api, resource), {
    title: `Delete the ${noun} ${resource.name}?`,
    body: h("p", loss),
    confirm: "Delete",
    isDangerous: true,
    run: async (entered, api) => {
      warnOfTasks(await api.delete(DRY_RUN), entered);
      await api.delete();
      announce("Deleted");
    },
  });
}

/** @param {Api} api @param {Resource} seen */
function target(api, seen) {
  return { api: api.at(seen.name), seen, essence: configurationOf };
}

/** @param {Resource} resource */
function configurationOf({ name, etag, ...configuration }) {
  return configuration;
}

/** @param {object} configuration */
function configurationField(configuration) {
  const hint = ["JSON. Keep credentials out of it: write ", h("code", "{secret:NAME}"), "."];
  return jsonField("Configuration", "configuration", configuration, hint);
}

/** @param {Entered} entered @param {(body: unknown, query?: Query) => Promise<Resource>} put */
async function save(entered, put) {
  const configuration = entered.json("configuration");
  warnOfTasks(await put(configuration, DRY_RUN), entered);
  announce("Saved", (await put(configuration)).warnings);
}

/** Stops unless the person has agreed to that many tasks. @param {{new_tasks?: number}} dryRun @param {Entered} entered */
function warnOfTasks({ new_tasks = 0 }, entered) {
  if (new_tasks <= Number(entered.text("tasks"))) return;
  const tasks = counted(new_tasks, "task");
  throw new Caution(
    `This would open ${tasks}`,
    h(
      "p",
      `The connector has ${counted(new_tasks, "effect")} in doubt, which the host could no longer settle by itself. `,
      "For each, a person would have to find out whether the provider applied it. ",
      "Its task opens when its next attempt is due. Nothing has been changed yet.",
    ),
    checkbox("tasks", `Go ahead, and open ${tasks}`, { value: new_tasks }),
  );
}
