// The links between a parent and its children.

import { h } from "../dom.js";
import { toInstance } from "../place.js";
import { badge, card, padded, statusBadge } from "../ui/parts.js";

/** @param {{ workflow: string, key: string }} instance */
const link = ({ workflow, key }) => h("a", { href: toInstance(workflow, key) }, `${workflow} / ${key}`);

/** @param {ChildLink} child */
export function childLink(child) {
  return h("div.cluster", h("span.muted", "Child"), link(child), child.status && statusBadge(child.status));
}

/** @param {Instance} instance */
export function parentsCard({ parents }) {
  const rows = parents.map((parent) => h("div.spread", link(parent), parent.waiting && badge("Waiting", "accent")));
  return parents.length > 0 && card("Parents", padded(h("div.stack.tight", rows)));
}
