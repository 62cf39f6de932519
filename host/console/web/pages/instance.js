// One instance: what was and was not sent, where it stands, and how it got there.

import { tenantApi } from "../api.js";
import { diagram } from "../diagram/diagram.js";
import { h } from "../dom.js";
import { to } from "../place.js";
import { following, growing, live } from "../ui/live.js";
import {
  badge,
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
import { pauseNotice, pausesOf } from "../ui/pause.js";
import { counted, moment, momentAndRelative, relative } from "../ui/text.js";
import { code } from "../ui/values.js";
import { effectsCard, openFirst } from "./effects.js";
import { groupsCard } from "./groups.js";
import { parentsCard } from "./links.js";
import { adminButtons, fireButton } from "./repair.js";
import { earlierRuns } from "./runs.js";
import { sendButton } from "./send.js";
import { stallNotice } from "./stall.js";
import { taskRow } from "./tasks/row.js";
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
    /** @type {[Instance, List<Step>, List<Effect>, List<Effect>, List<Waiting>, List<Task>]} */
    const [instance, steps, newest, unended, inbox, open] = await Promise.all([
      api.get(),
      api.at("history").list({ order: "newest" }, most),
      api.at("effects").list({ order: "newest" }, most),
      api.at("effects").list({ order: "newest", open: true }, most),
      api.at("inbox").list({}, MOST_LISTED),
      tasks.list({ workflow: name, key }, MOST_LISTED),
    ]);
    if (instance.status !== "final" && instance.version !== workflow.version) workflow = await workflowApi.get();
    const stalled = instance.stall?.task;
    /** @type {Task | undefined} */
    const stallTask = stalled
      ? (open.items.find(({ id }) => id === stalled) ?? (await tasks.at(stalled).get()))
      : undefined;
    return { instance, steps, effects: openFirst(unended, newest), inbox, open, stallTask };
  };
  // A pause changes no instance, so the stream does not tell of it.
  const pause = await live(
    async () => (await pausesOf(tenant))[`workflows/${name}`],
    (pause) => pauseNotice("workflows", name, pause),
    { isQuiet: true },
  );

  const views = tabs([
    ["Timeline", to(path), view !== "diagram"],
    ["Diagram", to(path, { view: "diagram" }), view === "diagram"],
  ]);
  const region = await growing(load, ({ instance, steps, effects, inbox, open, stallTask }, more) => {
    const linked = new Set([instance.stall?.task, ...effects.items.map(({ task }) => task)]);
    const otherTasks = open.items.filter(({ id }) => !linked.has(id));
    return [
      heading({
        trail: [
          ["Workflows", to(["workflows"])],
          [name, to(["workflows", name])],
        ],
        title: key,
        badges: [chip(instance.state), statusBadge(instance.terminated ? "terminated" : instance.status)],
        actions: [sendButton(workflowApi, workflow, instance), adminButtons(api, workflow, instance)],
      }),
      pause,
      terminationNotice(instance),
      stallNotice(api, instance, inbox.items, stallTask),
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
          card("Timers", padded(timers(api, instance))),
          card("Inbox", padded(waiting(inbox.items, instance))),
          card("Data", padded(code(instance.data))),
        ],
      ),
    ];
  });
  return following(api, region);
}

/** @param {Instance} instance */
function terminationNotice({ terminated }) {
  return (
    terminated &&
    callout(
      "plain",
      "This instance was terminated",
      terminated.reason && h("p.verbatim", terminated.reason),
      h("p.muted", `By ${terminated.by}, at `, moment(terminated.at), "."),
    )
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

/** @param {Api} api @param {Instance} instance */
function timers(api, instance) {
  const rows = instance.timers.map(({ name, at, cron, zone = "UTC" }) =>
    h(
      "div",
      h("div.spread", chip(name), fireButton(api, instance, name)),
      h("div.when", momentAndRelative(at)),
      cron && h("div.meta", "Repeats by ", h("code", cron), ` in ${zone}`),
    ),
  );
  return rows.length ? h("div.stack.tight", rows) : none("None is armed.");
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
