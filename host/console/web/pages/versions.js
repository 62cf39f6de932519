// A workflow's uploads, and going back to one.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { may } from "../session.js";
import { live } from "../ui/live.js";
import { badge, button, card, table } from "../ui/parts.js";
import { bytes, moment } from "../ui/text.js";
import { activate } from "./upload.js";
import { workflowHeading } from "./workflow.js";

/** @type {Page} */
export function versionsPage({ tenant, path: [, name] }) {
  const api = tenantApi(tenant).at("workflows");
  /** @type {() => Promise<[DefinedWorkflow, List<Version>]>} */
  const load = () => Promise.all([api.at(name).get(), api.at(name, "versions").list()]);
  return live(
    load,
    ([workflow, versions]) => {
      /** @param {Version} version */
      const action = (version) => {
        const label = version.version < workflow.version ? "Roll back…" : "Activate…";
        return !version.active && button(label, () => activate(api.at(name), workflow, version));
      };
      const rows = table(versions.items.toReversed(), [
        [
          "Version",
          ({ version, active, shadow }) =>
            h(
              "span.cluster",
              h("span.medium", `Version ${version}`),
              active && badge("Active", "good"),
              shadow && badge("In the shadow", "accent"),
            ),
        ],
        ["Digest", ({ digest }) => h("span.id", { title: digest }, `${digest.slice(0, 23)}…`)],
        ["Size", (version) => bytes(version.bytes)],
        ["Uploaded", ({ uploaded_at }) => moment(uploaded_at)],
        may("deploy") && ["", action],
      ]);
      return [workflowHeading(workflow, api, "Versions"), card(null, rows)];
    },
    { everySeconds: 30 },
  );
}
