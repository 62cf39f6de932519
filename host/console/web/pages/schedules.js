// Schedules: when each is due, what it has sent, and what it has passed over.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { go, leaveFor, to, toInstance } from "../place.js";
import { may } from "../session.js";
import { askToChange, askToDelete } from "../ui/conflict.js";
import { actionButton, announce } from "../ui/feedback.js";
import { ask, field, input, jsonField, timeInput } from "../ui/forms.js";
import { listing } from "../ui/listing.js";
import { growing } from "../ui/live.js";
import {
  badge,
  button,
  callout,
  card,
  chip,
  columns,
  empty,
  heading,
  none,
  padded,
  properties,
  rowLink,
  statusBadge,
  table,
} from "../ui/parts.js";
import { capital, counted, grouped, moment, momentAndRelative, sentence } from "../ui/text.js";
import { code } from "../ui/values.js";

/** @typedef {import("../api.js").Api} Api */

const EXAMPLE = { cron: "0 9 1 * *", zone: "Europe/Berlin", workflow: "", key: "run-{date}", type: "start", data: {} };

/** The name of the schedule that a task is about. @param {Task} task */
export function scheduleOf({ resource }) {
  return resource?.match(/^schedules\/(.*)/s)?.[1];
}

/** @type {Page} */
export async function schedulesPage({ tenant }) {
  const api = tenantApi(tenant).at("schedules");
  /** @type {(most: number) => Promise<List<Schedule>>} */
  const load = (most) => api.list({}, most);
  const nothing = empty("schedules", "No schedules yet", "A schedule sends an event at each of its due times.");
  const list = await listing(load, nothing, [
    [
      "Name",
      (schedule) => h("span.cluster", rowLink(to(["schedules", schedule.name]), schedule.name), badges(schedule)),
    ],
    ["Times", times],
    ["Sends", ({ type, workflow }) => [chip(type), ` to ${workflow}`]],
    ["Next", ({ next }) => (next.length ? momentAndRelative(next[0]) : none())],
  ]);
  const actions = may("admin") && button("Add a schedule…", () => add(api), "primary");
  return [heading({ title: "Schedules", lead: "Events that are sent by the calendar.", actions }), list];
}

/** @type {Page} */
export function schedulePage({ tenant, path: [, name] }) {
  const api = tenantApi(tenant).at("schedules", name);
  /** @type {(most: number) => Promise<[Schedule, List<ScheduleRun>]>} */
  const load = (most) => Promise.all([api.get(), api.at("runs").list({}, most)]);
  return growing(load, ([schedule, runs], more) => [
    heading({
      trail: [["Schedules", to(["schedules"])]],
      title: name,
      badges: badges(schedule),
      actions: actions(api, schedule),
    }),
    schedule.waiting && callout("warn", "A run is waiting", h("p", sentence(schedule.waiting))),
    schedule.refused > 0 &&
      callout(
        "bad",
        "Runs were refused",
        h("p", "Retry or skip them in the ", h("a", { href: to(["tasks"]) }, "schedule's task"), "."),
      ),
    columns(
      [
        card(
          "Runs",
          runs.items.length ? [runsTable(runs.items), runs.next && more()] : padded(none("None yet.")),
          "newest first",
        ),
        schedule.skipped.length > 0 && card("Passed over", skippedTable(schedule.skipped), "newest first"),
      ],
      [
        schedule.next.length > 0 && card("Next", padded(schedule.next.map((due) => h("p", momentAndRelative(due))))),
        card("Details", padded(details(schedule))),
        card("Data", padded(code(schedule.data))),
      ],
    ),
  ]);
}

/** @param {Schedule} schedule */
function badges({ paused, refused }) {
  return [paused && badge("Paused", "warn"), refused > 0 && badge(`${refused} refused`, "bad")];
}

/** @param {Schedule} schedule */
function times({ cron, every, zone = "UTC" }) {
  return [cron ? h("code", cron) : `Every ${every}`, " ", h("span.muted", zone)];
}

/** @param {Schedule} schedule */
function details(schedule) {
  return properties([
    ["Times", times(schedule)],
    ["Workflow", h("a", { href: to(["workflows", schedule.workflow]) }, schedule.workflow)],
    ["Key", h("code", schedule.key)],
    ["Event", chip(schedule.type)],
    ["Missed", capital(schedule.missed)],
    ["Overlap", capital(schedule.overlap)],
    ["Pending", schedule.pending > 0 && counted(schedule.pending, "run")],
  ]);
}

/** @param {ScheduleRun[]} runs */
function runsTable(runs) {
  const instance = (/** @type {ScheduleRun} */ { workflow, key, reason }) =>
    reason ? key : h("a", { href: toInstance(workflow, key) }, key);
  return table(runs, [
    ["Due", ({ due }) => moment(due, true)],
    ["Instance", instance],
    ["Outcome", ({ outcome, detail }) => [statusBadge(outcome), detail && h("p", sentence(detail))]],
  ]);
}

/** @param {Schedule["skipped"]} skipped */
function skippedTable(skipped) {
  return table(skipped, [
    ["From", ({ from }) => moment(from, true)],
    ["To", (series) => moment(series.to, true)],
    ["Due times", ({ count }) => grouped(count)],
    ["Reason", ({ reason }) => capital(reason)],
  ]);
}

/** @param {Api} api @param {Schedule} schedule */
function actions(api, schedule) {
  const post = (/** @type {string} */ action, /** @type {string} */ done) => () =>
    api
      .ifMatch(schedule.etag)
      .at(action)
      .post()
      .then(() => announce(done));
  const operating = schedule.paused
    ? actionButton("Resume", post("resume", "Resumed"), "primary")
    : [
        button("Run now…", () => runNow(api), "primary"),
        button("Backfill…", () => backfill(api)),
        actionButton("Pause", post("pause", "Paused")),
      ];
  return [
    may("operate") && operating,
    may("admin") && [
      button("Edit…", () => edit(api, schedule)),
      button("Delete…", () => remove(api, schedule), "quiet"),
    ],
  ];
}

/** @param {Api} api @param {object} request */
async function askForRuns(api, request) {
  /** @type {{runs: ScheduleRun[], already_ran: number}} */
  const { runs, already_ran } = await api.at("run").post(request);
  const outcomes = [...new Set(runs.map(({ outcome }) => outcome))];
  const counts = outcomes.map((outcome) => `${runs.filter((run) => run.outcome === outcome).length} ${outcome}`);
  if (already_ran) counts.push(`${already_ran} not sent again`);
  announce(counts.length ? `Runs: ${counts.join(", ")}` : "That period has no due time");
}

/** @param {Api} api */
function runNow(api) {
  // One for the dialog, so that confirming again after a lost answer sends nothing more.
  const id = `console-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  ask({
    title: "Run this schedule now?",
    body: h("p", "It sends one more event, and its due times stay as they are."),
    confirm: "Run",
    run: () => askForRuns(api, { id }),
  });
}

/** @param {Api} api */
function backfill(api) {
  ask({
    title: "Backfill a period",
    body: [
      h("p", "Each due time that has not run gets its event."),
      field("From", timeInput("from")),
      field("To", timeInput("to"), "In your own time zone, and included."),
    ],
    confirm: "Backfill",
    run: (entered) => askForRuns(api, { from: entered.time("from"), to: entered.time("to") }),
  });
}

/** @param {Api} api The list of schedules. */
function add(api) {
  ask({
    title: "Add a schedule",
    body: [field("Name", input("name")), jsonField("Settings", "settings", EXAMPLE)],
    confirm: "Save",
    run: async (entered) => {
      const name = entered.text("name").trim();
      const { warnings } = await api.at(name).create(entered.json("settings"));
      go(to(["schedules", name]));
      announce("Saved", warnings);
    },
  });
}

/** @param {Api} api @param {Schedule} schedule */
function edit(api, schedule) {
  askToChange(
    { api, seen: schedule, essence: settingsOf, consent: "Save my text over these changes" },
    {
      title: `Edit ${schedule.name}`,
      body: jsonField("Settings", "settings", settingsOf(schedule)),
      confirm: "Save",
      run: async (entered, api) => announce("Saved", (await api.put(entered.json("settings"))).warnings),
    },
  );
}

/** @param {Api} api @param {Schedule} schedule */
function remove(api, schedule) {
  askToDelete(
    { api, seen: schedule, essence: settingsOf },
    {
      title: "Delete this schedule?",
      loss: "It sends nothing more, and the instances that it started go on.",
      afterwards: () => leaveFor(to(["schedules"])),
    },
  );
}

/** @param {Schedule} schedule */
function settingsOf({ name, etag, next, pending, waiting, refused, skipped, ...settings }) {
  return settings;
}
