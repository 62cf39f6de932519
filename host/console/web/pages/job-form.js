// Starting a job: a selection and an action, then a look at what is selected before anything is done.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { go, to } from "../place.js";
import { may } from "../session.js";
import { ask, checkbox, field, filters, form, input, jsonField, select, textArea } from "../ui/forms.js";
import { card, chip, empty, heading, padded, statusBadge, table } from "../ui/parts.js";
import { capital, counted } from "../ui/text.js";

/** @typedef {import("../ui/forms.js").Entered} Entered */
/**
 * @typedef {object} JobAction
 * @property {string} label
 * @property {Role} role
 * @property {"instance" | "task" | "effect"} noun What it acts on.
 * @property {string} warning
 * @property {boolean} [isDangerous]
 * @property {(definition?: Definition) => Child} [fields]
 * @property {(entered: Entered) => object} request
 */

const OPTIONAL = { required: false };
const SETTLEMENTS = [
  ["assign", "Assign"],
  ["complete", "Complete"],
  ["deny", "Deny"],
  ["applied", "Resolve as applied"],
  ["not_applied", "Resolve as not applied"],
  ["skip", "Skip the event"],
];

/** @type {Record<string, JobAction>} */
const ACTIONS = {
  send: {
    label: "Send an event",
    role: "send",
    noun: "instance",
    warning: "Each gets the event once.",
    fields: (definition) => [field("Event", select("event", sendable(definition))), jsonField("Data", "data", {})],
    request: (entered) => ({ send: { type: entered.text("event"), data: entered.json("data") } }),
  },
  retry: {
    label: "Retry exceptions",
    role: "operate",
    noun: "task",
    warning: "Each is retried once. One that fails again opens a new task.",
    request: () => ({ retry: true }),
  },
  settle: {
    label: "Settle tasks",
    role: "operate",
    noun: "task",
    warning: "The same decision is made for each, in your name.",
    isDangerous: true,
    fields: () => [
      field("Decision", select("decision", SETTLEMENTS), "An approval is given one task at a time."),
      field("Owner", input("owner", OPTIONAL), "Whom to assign them to."),
    ],
    request: (entered) => ({ settle: settlement(entered.text("decision"), entered.text("owner").trim()) }),
  },
  resend: {
    label: "Resend failed effects",
    role: "admin",
    noun: "effect",
    warning: "Each is sent again once, if its evidence and consent still hold, and after any approval that it needs.",
    request: () => ({ resend: true }),
  },
  terminate: {
    label: "Terminate instances",
    role: "admin",
    noun: "instance",
    warning: "Each ends where it stands. This cannot be undone.",
    isDangerous: true,
    fields: () => field("Why", input("why", OPTIONAL), "Optional. It goes into each history."),
    request: (entered) => ({ terminate: { reason: entered.text("why").trim() || null } }),
  },
  erase: {
    label: "Erase instances",
    role: "admin",
    noun: "instance",
    warning: "Each is erased with its history, effects and tasks. This cannot be undone.",
    isDangerous: true,
    fields: () => checkbox("force", "Also those with an effect in doubt"),
    request: (entered) => ({ erase: true, force: entered.has("force") }),
  },
};

/** The names of the actions that the caller may start. */
export function allowedActions() {
  return Object.keys(ACTIONS).filter((name) => may(ACTIONS[name].role));
}

/** @type {Page} */
export async function newJobPage({ tenant, query }) {
  const api = tenantApi(tenant);
  const allowed = allowedActions();
  const name = allowed.includes(query.new) ? query.new : allowed[0];
  const action = ACTIONS[name];
  /** @type {List<Workflow>} */
  const { items } = await api.at("workflows").list();
  const top = heading({ trail: [["Jobs", to(["jobs"])]], title: "Start a job" });
  if (!items.length) return [top, card(null, empty("workflows", "No workflows yet", "A job acts on their instances."))];

  const needsWorkflow = action.noun === "instance";
  const workflow = query.workflow || (needsWorkflow ? items[0].name : "");
  /** @type {Definition | undefined} */
  const definition = workflow ? (await api.at("workflows", workflow).get()).definition : undefined;
  const workflows = [...(needsWorkflow ? [] : [["", "All workflows"]]), ...items.map(({ name }) => [name])];
  const labels = allowed.map((each) => [each, ACTIONS[each].label]);
  const choices = filters([
    ["Action", select("new", labels, name)],
    ["Workflow", select("workflow", workflows, workflow)],
  ]);

  /** @param {Entered} entered */
  const review = async (entered) => {
    const request = { select: selection(workflow, entered), ...action.request(entered) };
    const preview = await api.at("jobs").post(request, { dry_run: true });
    if (!preview.total) throw new Error(`No ${action.noun} matches.`);
    confirmJob(api.at("jobs"), action, request, preview);
  };
  const fields = [selectionFields(action, definition, query), action.fields?.(definition)];
  const body = form(fields, h("button.button.primary", "Review…"), review);
  return [top, h("div.toolbar", choices), h("div.job-form", card(action.label, padded(body)))];
}

/** @param {JobAction} action @param {Definition | undefined} definition @param {Place["query"]} query */
function selectionFields({ noun }, definition, query) {
  /** @param {string} name @param {string[][]} options */
  const choice = (name, options) => field(label(name), select(name, [["", "Any"], ...options], query[name]));
  const label = (/** @type {string} */ name) =>
    noun === "instance" || name === "type" ? capital(name) : `Instance's ${name}`;
  const words = (/** @type {string[]} */ ...all) => all.map((word) => [word, capital(word)]);
  const text = (/** @type {string} */ name) => field(capital(name), input(name, { ...OPTIONAL, value: query[name] }));
  const states = Object.keys(definition?.states ?? {}).map((state) => [state]);
  const conditions = Object.entries(query)
    .filter(([name]) => name.startsWith("where."))
    .map(([name, value]) => `${name.slice("where.".length)}=${value}`);
  const where = textArea("where", conditions.join("\n"), { ...OPTIONAL, rows: 2 });
  return [
    h(
      "div.job-fields",
      definition && choice("state", states),
      choice("status", words("active", "blocked", "final")),
      noun === "task" && choice("type", words("approval", "handoff", "exception")),
      noun !== "instance" && ["reason", "connector", "kind"].map(text),
    ),
    definition && field("Indexed values", where, "One on each line, such as plan=free or total.gte=100."),
  ];
}

/** @param {string} workflow @param {Entered} entered */
function selection(workflow, entered) {
  const members = ["state", "status", "type", "reason", "connector", "kind"];
  const given = [["workflow", workflow], ...members.map((name) => [name, entered.text(name).trim()])];
  const lines = entered.text("where").split(/\r?\n/);
  const conditions = lines.filter((line) => line.trim()).map(condition);
  const where = Object.fromEntries(conditions);
  if (Object.keys(where).length < conditions.length) throw new Error("An indexed value is named twice.");
  return { ...Object.fromEntries(given.filter(([, value]) => value)), where };
}

/** @param {string} line */
function condition(line) {
  const [name, ...value] = line.split("=");
  if (!value.length) throw new Error("Write each indexed value as NAME=VALUE.");
  return [name.trim(), value.join("=").trim()];
}

/** @param {Definition} [definition] */
function sendable(definition) {
  const types = new Set(definition?.edges.map(({ on }) => on));
  return [...types].filter((type) => !type.includes(":")).map((type) => [type]);
}

/** @param {string} decision @param {string} owner */
function settlement(decision, owner) {
  if (decision.endsWith("applied")) return { action: "resolve", applied: decision === "applied" };
  return decision === "assign" ? { action: decision, owner } : { action: decision };
}

/** @param {import("../api.js").Api} jobs @param {JobAction} action @param {object} request @param {JobPreview} preview */
function confirmJob(jobs, { label, noun, warning, isDangerous }, request, { total, sample }) {
  // One for the dialog, so that confirming again after a lost answer starts no second job.
  const id = `console-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  const rows = table(sample, [
    ["Key", ({ key }) => key],
    ["Workflow", ({ workflow }) => workflow],
    ["State", ({ state }) => chip(state)],
    ["Status", ({ status }) => statusBadge(status)],
  ]);
  ask({
    title: `${label}?`,
    body: [
      h("p", h("strong", `This selects ${counted(total, noun)}.`), ` ${warning}`),
      sample.length < total && h("p.muted", `The first ${sample.length}:`),
      h("div.job-sample", rows),
    ],
    confirm: "Start the job",
    isDangerous,
    run: async () => {
      await jobs.post({ ...request, id });
      go(to(["jobs", id]));
    },
  });
}
