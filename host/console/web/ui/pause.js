// Pausing and resuming a workflow or a connector.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { here } from "../place.js";
import { may } from "../session.js";
import { actionButton, announce } from "./feedback.js";
import { ask, reasonField } from "./forms.js";
import { button, callout } from "./parts.js";
import { momentAndRelative } from "./text.js";

const KINDS = {
  workflows: { noun: "workflow", meanwhile: "Events are accepted and queued, and no step or effect runs." },
  connectors: { noun: "connector", meanwhile: "Steps go on, and its effects wait." },
};

/** @typedef {keyof typeof KINDS} Kind */

/** What is paused in a tenant, by resources such as `connectors/mail`. @param {string} tenant @returns {Promise<Record<string, Pause>>} */
export async function pausesOf(tenant) {
  /** @type {List<Pause>} */
  const { items } = await tenantApi(tenant).at("pauses").list();
  return Object.fromEntries(items.map((pause) => [pause.resource, pause]));
}

/** "Pause…" or "Resume", for someone who may. @param {Kind} kind @param {string} name @param {boolean} isPaused @param {string} [look] */
export function pauseButton(kind, name, isPaused, look) {
  const api = tenantApi(here().tenant).at(kind, name);
  const { noun, meanwhile } = KINDS[kind];
  const resume = async () => {
    await api.at("resume").post();
    announce("Resumed");
  };
  const pause = () =>
    ask({
      title: `Pause the ${noun} ${name}?`,
      body: [
        h("p", meanwhile, " Nothing is lost, and each effect passes the gate afresh when you resume."),
        reasonField(),
      ],
      confirm: "Pause",
      run: async (entered) => {
        await api.at("pause").post({ reason: entered.reason() });
        announce("Paused");
      },
    });
  return may("operate") && (isPaused ? actionButton("Resume", resume, look) : button("Pause…", pause, look));
}

/** @param {Kind} kind @param {string} name @param {Pause | null | undefined} pause */
export function pauseNotice(kind, name, pause) {
  if (!pause) return null;
  const { noun, meanwhile } = KINDS[kind];
  return callout(
    "warn",
    `The ${noun} ${name} is paused`,
    pause.reason && h("p.verbatim", pause.reason),
    h("p", meanwhile),
    h("p.muted", `By ${pause.by}, since `, momentAndRelative(pause.at), "."),
    h("div.cluster", pauseButton(kind, name, true)),
  );
}
