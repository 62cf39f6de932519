// Who may sign in, and as what.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { askToDelete } from "../ui/conflict.js";
import { ask, checkbox, field, input, showDialog, timeInput } from "../ui/forms.js";
import { listing } from "../ui/listing.js";
import { button, chips, empty, heading, none } from "../ui/parts.js";
import { moment } from "../ui/text.js";

export const ROLES = {
  read: "look at workflows, instances and tasks",
  operate: "read, and act on tasks and contacts",
  send: "send events",
  deploy: "upload and activate workflows",
  admin: "everything in this tenant",
};

/** @typedef {import("../api.js").Api} Api */

/** @type {Page} */
export async function tokensPage({ tenant }) {
  const api = tenantApi(tenant).at("tokens");
  /** @type {(most: number) => Promise<List<Token>>} */
  const load = (most) => api.list({}, most);
  const nothing = empty("tokens", "No tokens yet", "Give each person their own, so that approvals carry their name.");
  const list = await listing(load, nothing, [
    ["Subject", ({ subject }) => h("span.medium", subject)],
    ["Roles", ({ roles }) => chips(roles)],
    ["Id", ({ id }) => h("span.id", id)],
    ["Created", ({ created_at }) => moment(created_at)],
    ["Expires", ({ expires_at }) => (expires_at ? moment(expires_at) : none("Never"))],
    ["", (token) => button("Revoke…", () => revoke(api, token), "quiet")],
  ]);
  return [
    heading({
      title: "Tokens",
      lead: "Who may use this tenant, and as what.",
      actions: button("Create a token…", () => create(api), "primary"),
    }),
    list,
  ];
}

/** @param {Api} api */
function create(api) {
  const boxes = Object.entries(ROLES).map(([role, may]) =>
    checkbox("roles", [role, none(` · ${may}`)], { value: role }),
  );
  ask({
    title: "Create a token",
    body: [
      field("Subject", input("subject"), "The name that they approve and accept under."),
      h("fieldset", h("legend", "Roles"), boxes),
      field("Expires", timeInput("expires", { required: false }), "Optional."),
    ],
    confirm: "Create",
    run: async (entered) => {
      const expires_at = entered.time("expires");
      reveal(
        (await api.post({ subject: entered.text("subject").trim(), roles: entered.getAll("roles"), expires_at })).token,
      );
    },
  });
}

/** @param {string} token */
function reveal(token) {
  const selectAll = (/** @type {Event} */ { target }) => /** @type {HTMLInputElement} */ (target).select();
  const shown = field(
    "Token",
    input("token", { value: token, readonly: true, class: "code", focus: selectAll }),
    "Copy it now. It is not shown again.",
  );
  showDialog("The new token", (close) => h("div.stack", shown, h("footer", button("Done", close, "primary"))));
}

/** @param {Api} api @param {Token} token */
function revoke(api, token) {
  askToDelete(
    { api: api.at(token.id), seen: token, essence: ({ etag, ...rest }) => rest },
    {
      title: `Revoke this token of ${token.subject}?`,
      loss: "It stops working at once. So do the approvals that it gave and that are not yet used.",
      verb: "Revoke",
      done: "Revoked",
    },
  );
}
