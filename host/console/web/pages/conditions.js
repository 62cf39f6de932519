// Conditions on a workflow's indexed values. They live in the page's query, spelt as the API takes them.

import { h } from "../dom.js";
import { go, here, to } from "../place.js";
import { Entered, input, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";

const COMPARISONS = [
  ["", "is"],
  [".gte", "is at least"],
  [".gt", "is above"],
  [".lte", "is at most"],
  [".lt", "is below"],
];

/** @typedef {{parameter: string, value: string, words: string}} Condition */

/** Those of the page's query that are on one of `indexes`. @param {string[]} indexes @returns {Condition[]} */
export function conditionsOn(indexes) {
  const { query } = here();
  const possible = indexes.flatMap((index) =>
    COMPARISONS.map(([suffix, verb]) => {
      const parameter = `where.${index}${suffix}`;
      return { parameter, value: query[parameter], words: `${index} ${verb}` };
    }),
  );
  return possible.filter(({ value }) => value);
}

/** The conditions that hold, each with a way to remove it, and a form for one more. @param {string[]} indexes */
export function conditionBar(indexes) {
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    const entered = new Entered(/** @type {HTMLFormElement} */ (form));
    go(linkWith(`where.${entered.text("index")}${entered.text("comparison")}`, entered.text("value").trim()));
  };
  const names = indexes.map((index) => [index]);
  const form = h(
    "form.filters",
    { submit },
    Object.assign(select("index", names), { ariaLabel: "Index" }),
    Object.assign(select("comparison", COMPARISONS), { ariaLabel: "Comparison" }),
    input("value", { "aria-label": "Indexed value", placeholder: "Text, number or time" }),
    h("button.button", "Filter"),
  );
  return h("div.conditions", form, conditionsOn(indexes).map(removable));
}

/** @param {Condition} condition */
function removable({ parameter, value, words }) {
  const attributes = { href: linkWith(parameter, ""), "aria-label": `Remove ${words} ${value}` };
  return h("a.condition", attributes, h("span", `${words} `, h("strong", value)), icon("close"));
}

/** @param {string} parameter @param {string} value */
function linkWith(parameter, value) {
  const { path, query } = here();
  return to(path, { ...query, [parameter]: value });
}
