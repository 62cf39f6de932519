// The form for a handoff's answer, made from its schema so that nobody has to write JSON.

import { parseTyped } from "../../json.js";
import { checkbox, field, input, select, textArea } from "../../ui/forms.js";

/**
 * @typedef {import("../../ui/forms.js").Entered} Entered
 * @typedef {{body: HTMLElement[], read: (entered: Entered) => unknown}} Part Left blank, it reads as undefined.
 */

/** @param {Schema} [root] @returns {Part} */
export function answerForm(root) {
  if (!root) return freeForm();
  const schema = essence(root, root);
  if (!schema.properties) return control("answer", "Answer", schema, true);
  const members = Object.entries(schema.properties).map(([name, member], position) => {
    const isRequired = schema.required?.includes(name) ?? false;
    const label = name.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
    return { name, ...control(`member-${position}`, label, essence(member, root), isRequired) };
  });
  return {
    body: members.flatMap(({ body }) => body),
    read: (entered) =>
      Object.fromEntries(
        members.map(({ name, read }) => [name, read(entered)]).filter(([, value]) => value !== undefined),
      ),
  };
}

/** @returns {Part} */
function freeForm() {
  return {
    body: [
      field("Answer", textArea("answer", "", { required: false }), "Optional. What came of it."),
      checkbox("json", "The answer is JSON"),
    ],
    read: (entered) => (entered.has("json") ? parseTyped(entered.text("answer")) : entered.text("answer") || undefined),
  };
}

/** With references followed, and without the choice of null. The host takes no schema that refers to itself.
 * @param {Schema} schema @param {Schema} root @returns {Schema} */
function essence(schema, root) {
  const choices = (schema.anyOf ?? schema.oneOf)?.filter(({ type }) => type !== "null");
  const inner = choices?.length === 1 ? choices[0] : root.$defs?.[schema.$ref?.replace("#/$defs/", "") ?? ""];
  if (inner) {
    const found = essence(inner, root);
    return { ...found, description: schema.description ?? found.description };
  }
  const words = choices?.map((choice) => choice.enum ?? ("const" in choice ? [choice.const] : undefined));
  return words?.every(Boolean) ? { ...schema, enum: words.flat() } : schema;
}

/** @param {string} name @param {string} label @param {Schema} schema @param {boolean} required @returns {Part} */
function control(name, label, schema, required) {
  const types = [schema.type].flat().filter((type) => type !== "null");
  const type = types.length === 1 ? types[0] : undefined;
  const hint = [required ? "" : "Optional.", schema.description].filter(Boolean).join(" ");
  /** @param {HTMLElement} element @param {(text: string) => unknown} value @param {string} [more] @returns {Part} */
  const part = (element, value, more = "") => ({
    body: [field(label, element, `${hint} ${more}`.trim())],
    read: (entered) => (entered.text(name) ? value(entered.text(name)) : undefined),
  });

  const choices = schema.enum?.filter((choice) => choice !== null) ?? (type === "boolean" ? [true, false] : undefined);
  if (choices) {
    const wording = (/** @type {unknown} */ choice) =>
      typeof choice === "boolean"
        ? choice
          ? "Yes"
          : "No"
        : typeof choice === "string"
          ? choice
          : JSON.stringify(choice);
    const options = [[""], ...choices.map((choice, position) => [String(position), wording(choice)])];
    return part(Object.assign(select(name, options), { required }), (position) => choices[Number(position)]);
  }
  if (type === "string") return part(textArea(name, "", { required }), (text) => text);
  if (type === "integer" || type === "number") return part(input(name, { required, inputmode: "decimal" }), parseTyped);
  return part(textArea(name, "", { required }), parseTyped, `JSON that meets ${JSON.stringify(schema)}`);
}
