// What uses each connector, source and secret, and what is needed but missing.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to } from "../place.js";
import { button, callout, none } from "../ui/parts.js";

/** @param {string} tenant @param {string} kind Such as `secret`. @returns {Promise<Dependency[]>} */
export async function dependenciesOf(tenant, kind) {
  return (await tenantApi(tenant).at("dependencies").list({ kind })).items;
}

/** @param {Dependency} [dependency] */
export function usersOf(dependency) {
  const links = dependency?.used_by.map((resource) => {
    const [section] = resource.split("/");
    const name = resource.slice(section.length + 1);
    return section === "workflows"
      ? h("a", { href: to([section, name]) }, name)
      : h("a", { href: to([section]) }, resource);
  });
  return links?.length ? h("span.cluster", links) : none("Nothing");
}

/** @param {Dependency[]} missing @param {(name: string) => void} add */
export function missingNotice(missing, add) {
  const rows = missing.map((dependency) =>
    h(
      "div.spread",
      h("span.cluster", h("code", dependency.name), "is used by", usersOf(dependency)),
      button(`Add ${dependency.name}…`, () => add(dependency.name)),
    ),
  );
  return rows.length > 0 && callout("warn", "Needed, and not set up yet", rows);
}
