// The tenant's identity provider, and the roles that its groups give.

import { hasStatus, tenantApi } from "../api.js";
import { h } from "../dom.js";
import { address } from "../place.js";
import { caller } from "../session.js";
import { askToChange, askToDelete } from "../ui/conflict.js";
import { actionButton, announce } from "../ui/feedback.js";
import { ask, field, input, textArea } from "../ui/forms.js";
import { live } from "../ui/live.js";
import { button, callout, card, chips, columns, empty, heading, none, padded, properties, table } from "../ui/parts.js";
import { counted, sentence } from "../ui/text.js";

/** @typedef {import("../api.js").Api} Api */

const TITLE = "Single sign-on";
const LEAD = "People sign in with their company account, through OpenID Connect. Programs use tokens.";
/** @type {SsoSettings} */
const DEFAULTS = {
  issuer: "",
  client_id: "",
  client_secret: null,
  scopes: ["email", "profile"],
  subject_claim: "email",
  groups_claim: "groups",
  roles: {},
  session_lifetime: "8h",
};

/** @type {Page} */
export function ssoPage({ tenant }) {
  const api = tenantApi(tenant).at("sso");
  /** @type {() => Promise<Sso | null>} */
  const load = async () => {
    try {
      return await api.get();
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      // It fails too if the tenant is what is missing.
      return tenantApi(tenant)
        .get()
        .then(() => null);
    }
  };
  return live(load, (sso) => (sso ? configured(api, sso) : unconfigured(api, tenant)), { everySeconds: 10 });
}

/** @param {Api} api @param {string} tenant */
function unconfigured(api, tenant) {
  const advice = [
    "Register this host with your identity provider as a web application. Its redirect URL is the host's public URL followed by ",
    h("code", `/${address(["v1", "tenants", tenant, "sso", "callback"])}`),
    ".",
  ];
  return [
    heading({ title: TITLE, lead: LEAD, actions: button("Set it up…", () => setUp(api), "primary") }),
    card(null, empty("sso", "Not set up yet", advice)),
  ];
}

/** @param {Api} api @param {Sso} sso */
function configured(api, sso) {
  const actions = [
    actionButton("Test", () => test(api)),
    button("Turn off…", () => turnOff(api, sso)),
    button("Edit…", () => edit(api, sso), "primary"),
  ];
  const provider = properties([
    ["Issuer", h("code", sso.issuer)],
    ["Client id", h("code", sso.client_id)],
    ["Client secret", sso.client_secret ? chips([sso.client_secret]) : none("None")],
    ["Redirect URL", sso.redirect_url && h("code", sso.redirect_url)],
    ["Scopes", chips([...new Set(["openid", ...sso.scopes])])],
    ["Subject claim", h("code", sso.subject_claim)],
    ["Groups claim", sso.groups_claim ? h("code", sso.groups_claim) : none("None")],
    ["Session lifetime", sso.session_lifetime],
  ]);
  const groups = Object.entries(sso.roles);
  const roles = groups.length
    ? table(groups, [
        ["Group", ([group]) => h("span.medium", group)],
        ["Roles", ([, given]) => chips(given)],
      ])
    : empty("sso", "No group gives a role", "Only those who are among the tenant's people get in.");
  return [
    heading({ title: TITLE, lead: LEAD, actions }),
    sso.warnings.map((warning) => callout("warn", null, h("p", sentence(warning)))),
    columns(card("Provider", padded(provider)), card("Roles by group", roles)),
  ];
}

/** @param {Api} api */
async function test(api) {
  const { keys } = await api.at("test").post();
  announce(`The provider answers, and publishes ${counted(keys, "key")}`);
}

/** @param {Api} api */
function setUp(api) {
  ask({
    title: "Set up single sign-on",
    body: fields(DEFAULTS),
    confirm: "Save",
    run: async (entered) => {
      await api.create(read(entered));
      announce("Saved");
    },
  });
}

/** @param {Api} api @param {Sso} sso */
function edit(api, sso) {
  askToChange(target(api, sso), {
    title: "Edit single sign-on",
    body: [callout("warn", null, h("p", `A change ends every session${ownSession()}.`)), fields(sso)],
    confirm: "Save",
    run: async (entered, api) => {
      await api.put(read(entered));
      announce("Saved");
    },
  });
}

/** @param {Api} api @param {Sso} sso */
function turnOff(api, sso) {
  askToDelete(target(api, sso), {
    title: "Turn single sign-on off?",
    loss: `Every session ends${ownSession()}. People lose the roles that their groups gave them, and with those their unused approvals.`,
    verb: "Turn off",
    done: "Turned off",
  });
}

function ownSession() {
  return caller.session_expires_at ? ", also yours" : "";
}

/** @param {Api} api @param {Sso} seen @returns {import("../ui/conflict.js").Target<Sso>} */
function target(api, seen) {
  return { api, seen, essence: ({ etag, redirect_url, warnings, ...settings }) => settings };
}

/** @param {SsoSettings} settings */
function fields(settings) {
  const optional = (/** @type {string} */ name, /** @type {string | null} */ value) =>
    input(name, { value: value ?? "", required: false });
  const roles = Object.entries(settings.roles).map(([group, given]) => `${group} = ${given.join(", ")}`);
  return [
    field("Issuer", input("issuer", { type: "url", value: settings.issuer }), "Exactly as the provider spells it."),
    field("Client id", input("client_id", { value: settings.client_id })),
    field(
      "Name of the client secret",
      optional("client_secret", settings.client_secret),
      "Its value goes on the page Secrets. A public client has none.",
    ),
    field(
      "Roles by group",
      textArea("roles", roles.join("\n"), { required: false, class: "code", placeholder: "finance = operate" }),
      "One group a line. The roles are admin, deploy, send, operate and read.",
    ),
    field("Scopes", optional("scopes", settings.scopes.join(" ")), "Besides openid."),
    field(
      "Subject claim",
      input("subject_claim", { value: settings.subject_claim }),
      "Choose one that people cannot change themselves. An email counts only if it is verified.",
    ),
    field("Groups claim", optional("groups_claim", settings.groups_claim)),
    field("Session lifetime", input("session_lifetime", { value: settings.session_lifetime }), "Such as 30m or 8h."),
  ];
}

/** @param {import("../ui/forms.js").Entered} entered @returns {SsoSettings} */
function read(entered) {
  const text = (/** @type {string} */ name) => entered.text(name).trim();
  const lines = text("roles").split("\n");
  return {
    issuer: text("issuer"),
    client_id: text("client_id"),
    client_secret: text("client_secret") || null,
    scopes: words(text("scopes")),
    subject_claim: text("subject_claim"),
    groups_claim: text("groups_claim") || null,
    roles: Object.fromEntries(lines.filter((line) => line.trim()).map(groupRoles)),
    session_lifetime: text("session_lifetime"),
  };
}

/** At the last `=`, since a group's name may be an LDAP path. @param {string} line */
function groupRoles(line) {
  const split = line.lastIndexOf("=");
  if (split < 0) throw new Error(`The line \`${line.trim()}\` gives no role. Write it like \`finance = operate\`.`);
  return [line.slice(0, split).trim(), words(line.slice(split + 1))];
}

/** @param {string} text */
function words(text) {
  return text.split(/[\s,]+/).filter(Boolean);
}
