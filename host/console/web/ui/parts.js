// The pieces that pages are made of.

import { h } from "../dom.js";
import { icon } from "./icons.js";
import { capital } from "./text.js";

/** The statuses of instances, effects, tasks and jobs, and the states of health. Any other is plain. */
const TONES = new Map(
  /** @type {[string, Tone][]} */ ([
    ["active", "good"],
    ["succeeded", "good"],
    ["applied", "good"],
    ["completed", "good"],
    ["accepted", "good"],
    ["ok", "good"],
    ["done", "good"],
    ["running", "accent"],
    ["open", "accent"],
    ["assigned", "accent"],
    ["pending", "accent"],
    ["attempting", "accent"],
    ["awaiting_approval", "accent"],
    ["unknown", "warn"],
    ["stale", "warn"],
    ["skipped", "warn"],
    ["paused", "warn"],
    ["stopped", "warn"],
    ["terminated", "warn"],
    ["failing", "bad"],
    ["blocked", "bad"],
    ["failed", "bad"],
    ["needs_human", "bad"],
    ["refused", "bad"],
    ["overdue", "bad"],
  ]),
);

/** @param {string} status */
export function toneOf(status) {
  return TONES.get(status) ?? "plain";
}

/** @param {Child} text @param {Tone} [tone] */
export function badge(text, tone = "plain") {
  return h(`span.badge.${tone}`, text);
}

/** @param {string} status */
export function statusBadge(status) {
  return badge(capital(status), toneOf(status));
}

/** A name that a tenant chose, such as a state's. @param {string} name */
export function chip(name) {
  return h("span.chip", name);
}

/** @param {string[]} names */
export function chips(names) {
  return names.length ? h("span.cluster", names.map(chip)) : none();
}

export function none(text = "—") {
  return h("span.muted", text);
}

export function brand() {
  return h("div.brand", h("img", { src: "console/icon.svg", alt: "", width: 24, height: 24 }), "Stateward");
}

/**
 * The top of a page. `trail` is the labels and links of the pages above it.
 * @param {{title: Child, trail?: [string, string][], badges?: Child, lead?: Child, actions?: Child}} parts
 */
export function heading({ title, trail, badges, lead, actions }) {
  return h(
    "header.heading",
    trail &&
      h(
        "nav.trail",
        { "aria-label": "Breadcrumbs" },
        trail.map(([label, href]) => [h("a", { href }, label), icon("next")]),
      ),
    h("div.heading-row", h("div.heading-title", h("h1", title), badges), actions && h("div.cluster", actions)),
    lead && h("p.lead", lead),
  );
}

/** @param {Child} title @param {Child} body @param {Child} [aside] */
export function card(title, body, aside) {
  return h("section.card", title && h("header", h("h2", title), aside && h("div.aside", aside)), body);
}

/** @param {Child[]} children */
export function padded(...children) {
  return h("div.padded", children);
}

/** A wide column and a narrow one, which stack on a phone. @param {Child} wide @param {Child} narrow */
export function columns(wide, narrow) {
  return h("div.columns", h("div.stack", wide), h("div.stack", narrow));
}

/** @param {Tone} tone @param {Child} title @param {Child[]} body */
export function callout(tone, title, ...body) {
  return h(`div.callout.${tone}`, icon(tone), h("div", title && h("strong", title), body));
}

/** Says why there is nothing here, and what would change that. @param {string} picture @param {string} title @param {Child[]} body */
export function empty(picture, title, ...body) {
  return h("div.empty", h("div.medallion", icon(picture)), h("strong", title), h("p", body));
}

/** Labelled values. A row without a value is left out. @param {[Child, Child][]} rows */
export function properties(rows) {
  const given = rows.filter(([, value]) => value || value === 0);
  return h(
    "dl.properties",
    given.map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );
}

/** @param {string} label @param {(event: Event) => unknown} click @param {string} [look] Classes, such as `primary`. */
export function button(label, click, look) {
  return h(look ? `button.button.${look}` : "button.button", { type: "button", click }, label);
}

/** The link that makes its whole row clickable. @param {string} href @param {Child} text */
export function rowLink(href, text) {
  return h("a.row-link", { href }, text);
}

/** @param {[label: string, href: string, isCurrent: boolean][]} links */
export function tabs(links) {
  return h(
    "nav.tabs",
    { "aria-label": "Views" },
    links.map(([label, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "page" }, label)),
  );
}

/**
 * A table, whose rows become cards on a phone. A column without a title holds buttons.
 * @template T
 * @param {T[]} items
 * @param {Column<T>[]} wanted
 */
export function table(items, wanted) {
  const shown = wanted.filter((column) => column !== false);
  const row = (/** @type {T} */ item) =>
    h(
      "tr",
      shown.map(([title, cell]) => h("td", { "data-title": title }, h("div", cell(item)))),
    );
  return h(
    "div.table",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          shown.map(([title]) => h(title ? "th" : "td", title)),
        ),
      ),
      h("tbody", items.map(row)),
    ),
  );
}
