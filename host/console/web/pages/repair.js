// What an admin can do to an instance by hand.

import { Problem } from "../api.js";
import { h } from "../dom.js";
import { stringify } from "../json.js";
import { leaveFor, to } from "../place.js";
import { may } from "../session.js";
import { askToChange } from "../ui/conflict.js";
import { announce, Caution } from "../ui/feedback.js";
import { checkbox, field, jsonField, reasonField, select, timeInput } from "../ui/forms.js";
import { button } from "../ui/parts.js";
import { fieldTime, sentence } from "../ui/text.js";

const IN_DOUBT = ["attempting", "unknown", "needs_human"];
const MOST_NAMED = 5;

/** @typedef {import("../api.js").Api} Api */

/** @param {Api} api The instance's. @param {DefinedWorkflow} workflow @param {Instance} instance */
export function adminButtons(api, { name, definition }, instance) {
  return (
    may("admin") && [
      button("Repair…", () => repair(api, definition, instance)),
      instance.status !== "final" && button("Terminate…", () => terminate(api, instance), "quiet"),
      button("Erase…", () => erase(api, name, instance), "quiet"),
    ]
  );
}

/** @param {Api} api The instance's. @param {Instance} instance @param {string} timer */
export function fireButton(api, instance, timer) {
  const fire = () =>
    askToChange(target(api, instance), {
      title: `Fire ${timer} now?`,
      body: h("p", "The workflow handles it as if its time had come, and may send effects."),
      confirm: "Fire",
      run: async (_, api) => {
        await api.at("timers", timer, "fire").post();
        announce("Fired");
      },
    });
  return may("admin") && button("Fire now…", fire, "small");
}

/** @param {Api} api @param {Instance} seen @returns {import("../ui/conflict.js").Target<Instance>} */
function target(api, seen) {
  return {
    api,
    seen,
    essence: ({ state, status, run, data, timers }) => ({ state, status, run, data, timers: timesOf(timers) }),
  };
}

/** @param {Instance["timers"]} timers */
function timesOf(timers) {
  return Object.fromEntries(timers.map(({ name, at }) => [name, at]));
}

/** @param {Api} api @param {Definition} definition @param {Instance} instance */
function repair(api, definition, instance) {
  const states = [["", `Leave it in ${instance.state}`], ...Object.keys(definition.states).map((state) => [state])];
  const stateHint = instance.status === "final" && "A state that is not final makes it live again.";
  const timers = timerFields(definition, instance);
  askToChange(
    { ...target(api, instance), consent: "Set what I have edited, even so" },
    {
      title: `Repair ${instance.key}`,
      body: [
        h(
          "p",
          "The workflow does not run for this. The host checks it against the definition, and each open effect passes the gate afresh.",
        ),
        field("State", select("state", states), stateHint),
        jsonField("Data", "data", instance.data),
        timers.body,
        reasonField(),
      ],
      confirm: "Repair",
      isDangerous: true,
      run: async (entered, api) => {
        const data = entered.json("data");
        const edited = {
          state: entered.text("state") || undefined,
          data: stringify(data) === stringify(instance.data) ? undefined : data,
          timers: timers.read(entered),
        };
        if (Object.values(edited).every((value) => value === undefined)) {
          throw new Error("Nothing is edited. Change the state, the data or a timer.");
        }
        await api.at("repair").post({ ...edited, reason: entered.reason() });
        announce("Repaired");
      },
    },
  );
}

/** A field for each timer that is armed or has an edge. It reads as those that were edited. @param {Definition} definition @param {Instance} instance */
function timerFields({ edges }, instance) {
  const armed = new Map(instance.timers.map(({ name, at }) => [name, fieldTime(at)]));
  const handled = edges.flatMap(({ on }) => on.match(/^timer:(.+)/s)?.[1] ?? []);
  const timers = [...new Set([...armed.keys(), ...handled])].map((name, index) => {
    const control = /** @type {HTMLInputElement} */ (
      timeInput(`timer-${index}`, { required: false, step: 1, value: armed.get(name) })
    );
    return { name, control, initial: control.value };
  });
  /** @param {import("../ui/forms.js").Entered} entered */
  const read = (entered) => {
    const edited = timers.filter(({ control, initial }) => control.value !== initial);
    const times = edited.map(({ name, control }) => [name, entered.time(control.name) ?? null]);
    return times.length ? Object.fromEntries(times) : undefined;
  };
  const hint = "In your time zone. Empty means not armed.";
  return { body: timers.map(({ name, control }) => field(`Timer ${name}`, control, hint)), read };
}

/** @param {Api} api @param {Instance} instance */
function terminate(api, instance) {
  askToChange(
    { ...target(api, instance), takesAnyVersion: true },
    {
      title: `Terminate ${instance.key}?`,
      body: [
        h(
          "p",
          "It becomes final where it stands, and its unsent effects are cancelled. An effect in doubt stays open until it is settled.",
        ),
        reasonField(),
      ],
      confirm: "Terminate",
      isDangerous: true,
      run: async (entered, api) => {
        await api.at("terminate").post({ reason: entered.reason() });
        announce("Terminated");
      },
    },
  );
}

/** @param {Api} api @param {string} workflow @param {Instance} instance */
function erase(api, workflow, instance) {
  const key = h("strong", instance.key);
  askToChange(
    { ...target(api, instance), takesAnyVersion: true },
    {
      title: "Erase this instance?",
      body: h("p", "The data, history, tasks and unsent effects of ", key, " are removed. This cannot be undone."),
      confirm: "Erase",
      isDangerous: true,
      run: async (entered, conditional) => {
        await conditional.delete({ force: entered.has("force") || undefined }).catch(async (error) => {
          throw error instanceof Problem && error.code === "in_doubt" ? await doubt(api) : error;
        });
        leaveFor(to(["instances"], { workflow }));
        announce("Erased");
      },
    },
  );
}

/** Says which effects hold an erasure back. @param {Api} api The instance's. */
async function doubt(api) {
  /** @type {List<Effect>} */
  const { items } = await api.at("effects").list({ open: true });
  const doubtful = items.filter(({ status }) => IN_DOUBT.includes(status));
  const rows = doubtful
    .slice(0, MOST_NAMED)
    .map(({ id, kind, connector, explanation, task }) =>
      h(
        "li",
        h("div", h("span.medium", `${kind} on ${connector}`), " ", h("span.id", id)),
        h("div", sentence(explanation)),
        task && h("a", { href: to(["tasks", task]) }, "Settle it in its task"),
      ),
    );
  return new Caution(
    "An effect may have been applied",
    [
      h("p", "Nothing was erased. If you go ahead, nobody will be asked to find out what the provider did."),
      h("ul", rows, doubtful.length > rows.length && h("li", `And ${doubtful.length - rows.length} more.`)),
    ],
    checkbox("force", "Erase it even so"),
  );
}
