// The people behind the names on a task.

import { tenantApi } from "../../api.js";
import { h } from "../../dom.js";
import { here } from "../../place.js";
import { may } from "../../session.js";
import { chip, none } from "../../ui/parts.js";

const GROUP = "group:";
const MOST_NAMED = 12;

/** The subjects in each group, by names such as `group:finance`. @typedef {Record<string, string[]>} Groups */

/** Null if they cannot be read. A task is shown without them. @returns {Promise<Person[] | null>} */
export async function listPeople() {
  if (!may("operate")) return null;
  /** @type {List<Person> | null} */
  const list = await tenantApi(here().tenant)
    .at("people")
    .list()
    .catch(() => null);
  return list?.items ?? null;
}

/** @param {Person[]} people */
export function groupsOf(people) {
  /** @type {Map<string, string[]>} */
  const members = new Map();
  for (const { subject, groups } of people) {
    for (const name of groups.map((group) => GROUP + group)) {
      if (!members.get(name)?.push(subject)) members.set(name, [subject]);
    }
  }
  return members;
}

/** Those that an unfinished task names. @param {Task} task @returns {Promise<Groups>} */
export async function groupsNamedBy({ owner, rules, finished_at }) {
  const names = [owner ?? "", ...rules.flatMap(({ approvers }) => approvers ?? [])].filter(isGroup);
  const people = !finished_at && names.length > 0 && (await listPeople());
  if (!people) return {};
  const members = groupsOf(people);
  return Object.fromEntries(names.map((name) => [name, members.get(name) ?? []]));
}

/** @param {string} name */
export function isGroup(name) {
  return name.startsWith(GROUP);
}

/** A person, or a group with its people. @param {string} name @param {Groups} groups */
export function named(name, groups) {
  const members = isGroup(name) && groups[name];
  return h("span", chip(name), members && [" ", none(members.length ? someOf(members) : "has no people")]);
}

/** @param {string[]} subjects */
export function someOf(subjects) {
  const rest = subjects.length - MOST_NAMED;
  return subjects.slice(0, MOST_NAMED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
