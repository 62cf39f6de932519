// One instance: what was and was not sent, where it stands, and how it got there.

import { tenantApi } from "../api.js";
import { diagram } from "../diagram/diagram.js";
import { h } from "../dom.js";
import { parseTyped } from "../json.js";
import { go, to } from "../place.js";
import { may } from "../session.js";
import { announce } from "../ui/feedback.js";
import { ask, field, select, textArea } from "../ui/forms.js";
import { following, growing } from "../ui/live.js";
import {
  badge,
  button,
  callout,
  card,
  chip,
  columns,
  heading,
  none,
  padded,
  properties,
  statusBadge,
  tabs,
} from "../ui/parts.js";
import { counted, moment, momentAndRelative, relative, sentence } from "../ui/text.js";
import { code } from "../ui/values.js";
import { effectsCard } from "./effects.js";
import { groupsCard } from "./groups.js";
import { parentsCard } from "./links.js";
import { earlierRuns, sendable, startingTypes } from "./runs.js";
import { retryButtons, SKIP_EVENT } from "./task-actions.js";
import { taskRow } from "./tasks.js";
import { timeline } from "./timeline.js";

const MOST_LISTED = 20;

/** @typedef {import("../api.js").Api} Api */

/** @type {Page} */
export async function instancePage({ tenant, path, query: { view } }) {
  const [, name, , key] = path;
  const tasks = tenantApi(tenant).at("tasks");
  const workflowApi = tenantApi(tenant).at("workflows", name);
  const api = workflowApi.at("instances", key);
  /** @type {DefinedWorkflow} */
  let workflow = await workflowApi.get();

  /** @param {number} most */
  const load = async (most) => {
    /** @type {[Instance, List<Step>, List<Effect>, List<Waiting>, List<Task>]} */
    const [instance, steps, effects, inbox, open] = await Promise.all([
      api.get(),
      api.at("history").list({ order: "newest" }, most),
      api.at("effects").list({ order: "newest" }, most),
      api.at("inbox").list({}, MOST_LISTED),
      tasks.list({ workflow: name, key }, MOST_LISTED),
    ]);
    if (instance.status !== "final" && instance.version !== workflow.version) workflow = await workflowApi.get();
    return { instance, steps, effects, inbox, open };
  };

  const views = tabs([
    ["Timeline", to(path), view !== "diagram"],
    ["Diagram", to(path, { view: "diagram" }), view === "diagram"],
  ]);
  const region = await growing(load, ({ instance, steps, effects, inbox, open }, more) => {
    const linked = new Set([instance.stall?.task, ...effects.items.map(({ task }) => task)]);
    const otherTasks = open.items.filter(({ id }) => !linked.has(id));
    return [
      heading({
        trail: [
          ["Workflows", to(["workflows"])],
          [name, to(["workflows", name])],
        ],
        title: key,
        badges: [chip(instance.state), statusBadge(instance.status)],
        actions: [
          may("send") &&
            (instance.status !== "final" || startingTypes(workflow.definition).length > 0) &&
            button("Send an event…", () => send(api, sendable(workflow.definition, instance))),
          may("admin") && button("Erase…", () => erase(api, name, key), "quiet"),
        ],
      }),
      stall(instance, tasks, open.items),
      columns(
        [
          groupsCard(instance.groups, path),
          effectsCard(effects, api, more),
          otherTasks.length > 0 &&
            card(
              "Open tasks",
              h(
                "ul.rows",
                otherTasks.map((task) => taskRow(task)),
              ),
            ),
          view === "diagram"
            ? card("Its place in the workflow", place(workflow.definition, instance, steps.items), views)
            : card("What has happened", timeline(steps, effects.items, more), views),
        ],
        [
          card("Details", padded(details(instance))),
          earlierRuns(instance),
          parentsCard(instance),
          card("Timers", padded(timers(instance))),
          card("Inbox", padded(waiting(inbox.items, instance))),
          card("Data", padded(code(instance.data))),
        ],
      ),
    ];
  });
  return following(api, region);
}

/** @param {Instance} instance @param {Api} tasks @param {Task[]} open */
function stall({ stall }, tasks, open) {
  if (!stall) return null;
  const { detail, since, retry_at, task } = stall;
  const log = open.find(({ id }) => id === task)?.log;
  return callout(
    retry_at ? "warn" : "bad",
    retry_at
      ? "An event is waiting, and nothing is sent meanwhile"
      : "This instance is blocked, and nothing is sent meanwhile",
    h("p", sentence(detail)),
    log && h("pre", log),
    h("p.muted", "Since ", moment(since), retry_at && [". The host tries again ", relative(retry_at)], "."),
    task &&
      h(
        "div.cluster",
        may("operate") && retryButtons(tasks.at(task), SKIP_EVENT),
        h("a.button.quiet", { href: to(["tasks", task]) }, "Open the task"),
      ),
  );
}

/** @param {Definition} definition @param {Instance} instance @param {Step[]} steps */
function place(definition, { state: current, status, run }, steps) {
  const applied = steps.filter((step) => step.outcome === "applied" && step.run === run);
  const visited = new Set(applied.map(({ from }) => from));
  const taken = new Set(applied.map(({ from, to, event }) => [from, to, event.type].join("\n")));
  /** @type {import("../diagram/diagram.js").Look} */
  const here =
    status === "blocked"
      ? { tone: "bad", caption: "blocked here" }
      : { tone: "accent", caption: status === "final" ? "ended here" : "here now" };
  const lookOf = (/** @type {string} */ state) => (state === current ? here : { isVisited: visited.has(state) });
  return diagram(definition, current, lookOf, (...move) => taken.has(move.join("\n"))).element;
}

/** @param {Instance} instance */
function details(instance) {
  return properties([
    ["In this state since", moment(instance.entered_at)],
    ["Last changed", relative(instance.updated_at)],
    ["Created", moment(instance.created_at)],
    ["Run", instance.started_at ? instance.run : none("It waits for a starting event.")],
    ["Revision", instance.revision],
    ["Workflow version", instance.version],
  ]);
}

/** @param {Instance} instance */
function timers({ timers }) {
  const repeats = (/** @type {Instance["timers"][0]} */ { cron, zone = "UTC" }) =>
    cron && h("p.muted", "Repeats by ", h("code", cron), ` in ${zone}`);
  return timers.length
    ? properties(timers.map((timer) => [chip(timer.name), [momentAndRelative(timer.at), repeats(timer)]]))
    : none("None is armed.");
}

/** @param {Waiting[]} events @param {Instance} instance */
function waiting(events, { queued, held }) {
  if (!events.length) return none("No event is waiting.");
  const unlisted = queued + held - events.length;
  const rows = events.map(({ id, type, received_at, held }) =>
    h(
      "div",
      h("div.spread", chip(type), held ? badge("Held") : badge("Queued", "accent")),
      h("div.meta", h("span.id", id), h("span", relative(received_at))),
    ),
  );
  return h("div.stack.tight", rows, unlisted > 0 && none(`And ${counted(unlisted, "more event")}.`));
}

/** @param {Api} api @param {string[]} names */
function send(api, names) {
  const types = names.map((type) => [type]);
  if (!types.length)
    return announce("Nothing to send", ["in this state, the workflow takes only the host's own events"]);
  // One id for the dialog, so that pressing again after a lost answer cannot send it twice.
  const id = `console-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(16)}`;
  ask({
    title: "Send an event",
    body: [field("Type", select("type", types)), field("Data", textArea("data", "{}", { class: "code" }), "JSON.")],
    confirm: "Send",
    run: async (entered) => {
      const { outcome, state, detail } = await api
        .at("events")
        .post({ id, type: entered.text("type"), data: parseTyped(entered.text("data")) });
      if (outcome === "queued") announce("Queued, and not yet decided", [detail ?? ""]);
      else announce(`Applied. The state is ${state}.`);
    },
  });
}

/** @param {Api} api @param {string} workflow @param {string} key */
function erase(api, workflow, key) {
  ask({
    title: "Erase this instance?",
    body: h(
      "p",
      "The data, history, tasks and unsent effects of ",
      h("strong", key),
      " are removed. This cannot be undone.",
    ),
    confirm: "Erase",
    isDangerous: true,
    run: async () => {
      await api.delete();
      go(to(["instances"], { workflow }));
      announce("Erased");
    },
  });
}
