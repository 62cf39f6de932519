// Connectors, sources and hooks: three lists of named configurations.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { address, here } from "../place.js";
import { growing } from "../ui/live.js";
import { badge, button, card, chips, empty, heading, none, table } from "../ui/parts.js";
import { pauseButton, pauseNotice, pausesOf } from "../ui/pause.js";
import { approvalRules, capital } from "../ui/text.js";
import { dependenciesOf, missingNotice, usersOf } from "./dependencies.js";
import { add, edit, remove } from "./resource-dialogs.js";

/**
 * @typedef {{name: string, own?: Resource, dependency?: Dependency, pause?: Pause}} Row `own` is the tenant's configuration.
 * @typedef {import("./resource-dialogs.js").Wording & {lead: string, columns: Column<Row>[]}} Kind
 */

const IF_LOST = {
  repeat: "Sends again",
  look_up: "Looks it up",
  resend: "Resends under its key",
  ask: "Asks a person",
};

/** @type {Record<string, Kind>} */
const KINDS = {
  connectors: {
    noun: "connector",
    lead: "The ways that effects reach the outside. A workflow knows only their names.",
    loss: "Effects that need it wait until there is another of that name.",
    example: { kind: "http", url: "https://pay.example/refunds", headers: { Authorization: "Bearer {secret:pay}" } },
    columns: [
      ["Sends to", destination],
      ["If an answer is lost", ({ dependency }) => (dependency?.if_lost ? IF_LOST[dependency.if_lost] : none())],
      ["Secrets", secretsUsed],
      ["Used by", ({ dependency }) => usersOf(dependency)],
    ],
  },
  sources: {
    noun: "source",
    lead: "Where workflows read facts, and where the gate reads them again before every attempt.",
    loss: "Steps and effects that read it wait until there is another of that name.",
    example: { kind: "http", url: "https://shop.example/orders/{key}" },
    columns: [
      ["Reads from", destination],
      ["Version at", ({ own }) => (own?.version ? h("code", own.version) : none())],
      ["Secrets", secretsUsed],
      ["Used by", ({ dependency }) => usersOf(dependency)],
    ],
  },
  hooks: {
    noun: "hook",
    lead: "Addresses that turn a provider's signed webhooks into events.",
    loss: "Deliveries to its address are answered with 404, and those that it keeps are deleted.",
    example: {
      verify: { scheme: "stripe", secret: "stripe-signing" },
      workflow: "invoice",
      key: "{body:/data/object/id}",
    },
    columns: [
      ["Address", deliveryAddress],
      ["Workflow", ({ own }) => own?.workflow],
      ["Signature", ({ own }) => own?.verify?.scheme],
      ["Secrets", secretsUsed],
    ],
  },
};

/** @type {Page} */
export async function resourcesPage({ tenant, path: [section] }) {
  const [api, kind] = [tenantApi(tenant).at(section), KINDS[section]];
  const canPause = section === "connectors";

  /** @param {number} most */
  const load = async (most) => {
    /** @type {[List<Resource>, Dependency[], Record<string, Pause>]} */
    const [{ items, next }, dependencies, pauses] = await Promise.all([
      api.list({}, most),
      dependenciesOf(tenant, kind.noun),
      canPause ? pausesOf(tenant) : {},
    ]);
    const byName = new Map(dependencies.map((dependency) => [dependency.name, dependency]));
    /** @type {(name: string, own?: Resource) => Row} */
    const row = (name, own) => ({ name, own, dependency: byName.get(name), pause: pauses[`${section}/${name}`] });
    return {
      next,
      own: items.map((own) => row(own.name, own)),
      common: dependencies.filter(isCommon).map(({ name }) => row(name)),
      missing: dependencies.filter(({ owner }) => !owner),
      paused: Object.values(pauses).filter(({ resource }) => resource.startsWith(`${section}/`)),
    };
  };
  /** @param {Row} row */
  const actions = ({ name, own, pause }) => [
    own && button("Edit…", () => edit(api, own)),
    canPause && !pause && pauseButton("connectors", name, false, "quiet"),
    own && button("Delete…", () => remove(api, kind, own), "quiet"),
  ];
  /** @type {Column<Row>[]} */
  const columns = [["Name", title], ...kind.columns, ["", actions]];
  const nothing = empty(
    section,
    `No ${section} yet`,
    "Add one here, or from a file with ",
    h("code", "stateward apply"),
    ".",
  );

  const lists = await growing(
    load,
    ({ own, next, common, missing, paused }, more) => [
      paused.map((pause) => pauseNotice("connectors", pause.resource.slice(section.length + 1), pause)),
      missingNotice(missing, (name) => add(api, kind, name)),
      card(null, own.length ? [table(own, columns), next && more()] : nothing),
      common.length > 0 && card(`Common ${section}`, table(common, columns), "shared by all tenants"),
    ],
    10,
  );
  return [
    heading({
      title: capital(section),
      lead: kind.lead,
      actions: button(`Add a ${kind.noun}…`, () => add(api, kind), "primary"),
    }),
    lists,
  ];
}

/** @param {Dependency} [dependency] */
function isCommon(dependency) {
  return dependency?.owner === "operator" || dependency?.owner === "program";
}

/** @param {Row} row */
function title({ name, own, dependency, pause }) {
  const isHidden = own && isCommon(dependency);
  const state = isHidden ? badge("Hidden by a common one", "warn") : pause && badge("Paused", "warn");
  const rules = approvalRules(dependency?.approval);
  return [
    h("span.cluster", h("span.medium", name), state, rules.length > 0 && badge("Needs approval", "accent")),
    rules.length > 0 && h("div.meta", rules),
  ];
}

/** Without its query, in case someone has put a key there. @param {Row} row */
function destination({ own, dependency }) {
  if (!own) return none(dependency?.owner === "program" ? "Built into this host" : "Set by the operator");
  return [badge(own.kind), " ", h("span.id", (own.url ?? "").replace(/\?.*/s, "?…"))];
}

/** @param {Row} row */
function deliveryAddress({ name }) {
  return h("span.id", new URL(address(["v1", "hooks", here().tenant, name]), location.href).href);
}

/** @param {Row} row */
function secretsUsed({ dependency }) {
  return chips(dependency?.secrets ?? []);
}
