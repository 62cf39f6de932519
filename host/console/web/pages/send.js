// Sending an event: to an instance, or to a key that may have none yet.

import { fill, h } from "../dom.js";
import { go, toInstance } from "../place.js";
import { may } from "../session.js";
import { announce } from "../ui/feedback.js";
import { ask, field, input, jsonField, select } from "../ui/forms.js";
import { button } from "../ui/parts.js";
import { code } from "../ui/values.js";

/** @typedef {import("../api.js").Api} Api */

/** @param {Api} api The workflow's. @param {DefinedWorkflow} workflow @param {Instance} [instance] Else it asks for a key. */
export function sendButton(api, workflow, instance) {
  const types = sendable(workflow.definition, instance);
  return may("send") && types.length > 0 && button("Send an event…", () => send(api, workflow, types, instance?.key));
}

/** The types that a sender can use now, with those that begin an instance first. @param {Definition} definition @param {Instance} [instance] */
function sendable({ initial, edges, events = {} }, instance) {
  const starting = Object.keys(events).filter((type) => events[type].starts);
  const fromSenders = edges.filter(({ on }) => !on.includes(":"));
  const takenIn = (/** @type {string} */ state) =>
    fromSenders.filter(({ from }) => from === "*" || from.includes(state)).map(({ on }) => on);
  if (!instance) return [...new Set([...starting, ...takenIn(initial), ...fromSenders.map(({ on }) => on)])];
  return instance.status === "final" || !instance.started_at ? starting : [...new Set(takenIn(instance.state))];
}

/** @param {Api} api @param {DefinedWorkflow} workflow @param {string[]} types @param {string} [known] The key. */
function send(api, { name, definition }, types, known) {
  // One id for the dialog, so that pressing again after a lost answer cannot send it twice.
  const id = `console-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(16)}`;
  const choice = /** @type {HTMLSelectElement} */ (
    select(
      "type",
      types.map((type) => [type]),
    )
  );
  const help = h("div.contents");
  const showSchema = () => {
    const schema = definition.events?.[choice.value]?.schema;
    fill(help, schema && h("details", h("summary", "The schema of its data"), code(schema)));
  };
  choice.addEventListener("change", showSchema);
  showSchema();
  ask({
    title: "Send an event",
    body: [
      !known && field("Key", input("key"), "It names the instance, as an order's number does. A new key makes one."),
      field("Type", choice),
      jsonField("Data", "data", {}, "JSON."),
      help,
    ],
    confirm: "Send",
    run: async (entered) => {
      const key = known ?? entered.text("key").trim();
      const event = { id, type: entered.text("type"), data: entered.json("data") };
      const { outcome, state, detail } = await api.at("instances", key, "events").post(event);
      if (!known) go(toInstance(name, key));
      if (outcome === "queued") announce("Queued, and not yet decided", detail ? [detail] : []);
      else announce(`Applied. The state is ${state}.`);
    },
  });
}
