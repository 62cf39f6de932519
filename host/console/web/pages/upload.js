// Changing which version of a workflow runs: uploading one, going back to one, and trying one in the shadow.

import { h } from "../dom.js";
import { go, to } from "../place.js";
import { askToChange } from "../ui/conflict.js";
import { announce } from "../ui/feedback.js";
import { ask, checkbox, field, input } from "../ui/forms.js";

/**
 * @typedef {import("../api.js").Api} Api
 * @typedef {import("../ui/forms.js").Entered} Entered
 */

const ACTIVATION =
  "Every live instance runs it from its next step, and blocked events are tried again. The host refuses if that would strand an instance.";

/** @param {Api} api The list of workflows. */
export function uploadWorkflow(api) {
  const name = input("name");
  const suggestName = (/** @type {Event} */ { target }) => {
    const file = /** @type {HTMLInputElement} */ (target).files?.[0];
    name.setAttribute("value", file?.name.replace(/\.wasm$/, "") ?? "");
  };
  ask({
    title: "Upload a workflow",
    body: [
      componentField("A WebAssembly file. The host checks it first.", { change: suggestName }),
      field("Name", name, "To add a version to a workflow that exists, go to its page."),
    ],
    confirm: "Upload and activate",
    run: async (entered) => {
      /** @type {Workflow} */
      const workflow = await api.at(entered.text("name").trim()).create(entered.get("file"));
      announceActive(workflow);
      go(to(["workflows", workflow.name]));
    },
  });
}

/** @param {Api} api The workflow's. @param {Workflow} workflow */
export function uploadVersion(api, workflow) {
  askToChange(target(api, workflow), {
    title: `Upload a version of ${workflow.name}`,
    body: [
      componentField("Once it has been checked, it is the version that every live instance runs."),
      shorterRetention(),
    ],
    confirm: "Upload and activate",
    run: async (entered, api) => announceActive(await api.put(entered.get("file"), confirmations(entered))),
  });
}

/** @param {Api} api The workflow's. @param {Workflow} workflow */
export function uploadShadow(api, workflow) {
  const share = input("percent", { type: "number", value: 100, min: 0.01, max: 100, step: 0.01 });
  askToChange(target(api, workflow), {
    title: `Try a version of ${workflow.name} in the shadow`,
    body: [
      h(
        "p",
        "It decides live events beside the active version, and commits and sends nothing. You see where the two differ.",
      ),
      componentField(workflow.shadow && `It takes the place of version ${workflow.shadow.version} in the shadow.`),
      field("Share of events", share, "In percent."),
    ],
    confirm: "Upload to the shadow",
    run: async (entered, api) => {
      const share = Math.round(Number(entered.text("percent")) * 100) / 10_000;
      await api.put(entered.get("file"), { shadow: true, share });
      announce("The version is in the shadow");
      go(to(["workflows", workflow.name, "shadow"]));
    },
  });
}

/** @param {Api} api The workflow's. @param {Workflow} workflow */
export function promoteShadow(api, workflow) {
  askToChange(target(api, workflow), {
    title: `Make version ${workflow.shadow?.version} the active one?`,
    body: [h("p", ACTIVATION), shorterRetention()],
    confirm: "Promote",
    run: async (entered, api) => announceActive(await api.at("shadow", "promote").post({}, confirmations(entered))),
  });
}

/** @param {Api} api The workflow's. @param {Workflow} workflow */
export function endShadow(api, workflow) {
  askToChange(target(api, workflow), {
    title: `Take version ${workflow.shadow?.version} out of the shadow?`,
    body: h("p", "What it has found is dropped. The active version goes on as before."),
    confirm: "End the shadow",
    isDangerous: true,
    run: async (_, api) => {
      await api.at("shadow").delete();
      announce("The shadow has ended");
    },
  });
}

/** @param {Api} api The workflow's. @param {Workflow} workflow @param {Version} version */
export function activate(api, workflow, { version, digest }) {
  const isRollback = version < workflow.version;
  askToChange(target(api, workflow), {
    title: `Make version ${version} the active one?`,
    body: [
      h("p", ACTIVATION),
      shorterRetention(),
      isRollback && checkbox("force", "Go ahead despite timers, effects, events or data that it does not know"),
    ],
    confirm: isRollback ? "Roll back" : "Activate",
    run: async (entered, api) => announceActive(await api.put({ digest }, confirmations(entered))),
  });
}

/** @param {Api} api @param {Workflow} seen @returns {import("../ui/conflict.js").Target<Workflow>} */
function target(api, seen) {
  return {
    api,
    seen,
    essence: ({ version, shadow }) => ({ version, shadow: shadow && { version: shadow.version, share: shadow.share } }),
  };
}

/** @param {Child} hint @param {Attributes} [attributes] */
function componentField(hint, attributes) {
  return field("Component", input("file", { type: "file", accept: ".wasm", ...attributes }), hint);
}

function shorterRetention() {
  return checkbox("shorten_retention", "Go ahead even if final instances are then removed sooner");
}

/** The ticked boxes, as a query. @param {Entered} entered */
function confirmations(entered) {
  return Object.fromEntries(
    ["shorten_retention", "force"].filter((name) => entered.has(name)).map((name) => [name, true]),
  );
}

/** @param {Workflow} workflow */
function announceActive({ version, warnings }) {
  announce(`Version ${version} is active`, warnings);
}
