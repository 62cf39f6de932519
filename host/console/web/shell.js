// What surrounds every page: the navigation, the search, and who is signed in.

import { tenantApi } from "./api.js";
import { h } from "./dom.js";
import { holdNotice } from "./hold.js";
import { go } from "./place.js";
import { sections } from "./routes.js";
import { caller, canSignOut, may, ownTenant, readClock, toOwn } from "./session.js";
import { toasts } from "./ui/feedback.js";
import { icon } from "./ui/icons.js";
import { showShortcuts } from "./ui/keys.js";
import { live } from "./ui/live.js";
import { brand } from "./ui/parts.js";
import { capital, moment, retime } from "./ui/text.js";

const THEME = "stateward-theme";
const MOST_COUNTED = 99;
const NARROW = matchMedia("(max-width: 860px)");

/** Toasts take room in whichever of the top bar and the sidebar is in view, and so lie over no page. */
function dockToasts() {
  const dock = document.querySelector(NARROW.matches ? ".top-bar .dock" : ".sidebar .dock");
  if (dock && !dock.contains(toasts)) dock.append(toasts);
}

NARROW.addEventListener("change", dockToasts);
addEventListener("page-shown", dockToasts);

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
}

function switchTheme() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = (localStorage.getItem(THEME) ?? (prefersDark ? "dark" : "light")) === "dark";
  // Choosing what the system has means following it again.
  if (isDark !== prefersDark) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, isDark ? "light" : "dark");
  applyTheme();
}

/** @param {boolean} isOpen */
function showMenu(isOpen) {
  document.body.classList.toggle("menu-open", isOpen);
  document.querySelector(".top-bar > button")?.setAttribute("aria-expanded", String(isOpen));
}

/** @param {() => void} skipToPage */
export function topBar(skipToPage) {
  const toggle = () => showMenu(!document.body.classList.contains("menu-open"));
  return [
    h("button.button.skip", { type: "button", click: skipToPage }, "Skip to the page"),
    h("div.top-bar", brand(), h("div.dock"), tool("Menu", "menu", toggle)),
  ];
}

/** @param {string} tenant @param {() => void} signOut */
export async function sidebar(tenant, signOut) {
  const isReadable = Boolean(tenant) && may("read");
  const parts = [isReadable && taskCount(tenant), manualClock(), holdNotice()];
  const [count, clock, hold] = await Promise.all(parts.map(optional));
  const links = (tenant ? sections() : []).map(({ name, label = capital(name), group }, index, all) => [
    group && group !== all[index - 1]?.group && h("div.nav-group", group),
    h("a", { href: toOwn([name]), "data-section": name }, icon(name), label, name === "tasks" && count),
  ]);
  const roles = caller.tenant === null ? "operator" : may("admin") ? "admin" : caller.roles.join(", ");
  return h(
    "aside.sidebar",
    { click: (event) => event.target instanceof Element && event.target.closest("a") && showMenu(false) },
    brand(),
    caller.tenant === null
      ? h(
          "a.tenant",
          { href: "#/", title: "Choose a tenant" },
          icon("tenant"),
          h("span", tenant || "All tenants"),
          icon("choose"),
        )
      : h("div.tenant", icon("tenant"), h("span", caller.tenant)),
    hold,
    isReadable && search(),
    h("nav", { "aria-label": "Sections" }, links),
    h("div.dock"),
    clock,
    h(
      "div.account",
      h("div.who", h("strong", caller.subject), h("span", roles)),
      tool("Keyboard shortcuts", "keyboard", showShortcuts),
      tool("Switch between light and dark", "theme", switchTheme),
      canSignOut() && tool("Sign out", "sign-out", signOut),
    ),
  );
}

/** @param {Place} place */
export function markCurrent({ tenant, path }) {
  const current = tenant === ownTenant() && (path[2] === "instances" ? "instances" : path[0]);
  for (const link of document.querySelectorAll("[data-section]")) {
    link.setAttribute("aria-current", link.getAttribute("data-section") === current ? "page" : "false");
  }
  document.querySelector('[data-section][aria-current="page"]')?.scrollIntoView({ block: "nearest" });
  showMenu(false);
}

/** The page itself says what is wrong, so the sidebar does without. @param {Promise<Child> | false} part */
function optional(part) {
  return part ? part.catch(() => null) : null;
}

/** @param {string} label @param {string} picture @param {() => unknown} click */
function tool(label, picture, click) {
  return h("button.tool", { type: "button", title: label, "aria-label": label, click }, icon(picture));
}

function search() {
  const label = "Search";
  const input = h("input", {
    id: "find",
    type: "search",
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
  });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    const field = /** @type {HTMLInputElement} */ (input);
    go(toOwn(["search"], { q: field.value.trim() }));
    field.value = "";
  };
  return h("form.find", { role: "search", submit }, icon("search"), input, h("kbd", "/"));
}

/** @param {string} tenant */
function taskCount(tenant) {
  const load = async () => {
    const { items, next } = await tenantApi(tenant).at("tasks").list({}, MOST_COUNTED);
    return next ? `${MOST_COUNTED}+` : items.length;
  };
  return live(load, (count) => count !== 0 && h("span.count", count), { everySeconds: 12, isQuiet: true });
}

/** Also keeps every "5 minutes ago" on the page true. */
function manualClock() {
  const load = async () => {
    const { now, manual } = await readClock();
    retime();
    return manual && new Date(now).toISOString();
  };
  return live(load, (at) => at && h("div.clock", icon("timer"), h("span", "Manual clock", moment(at))), {
    everySeconds: 12,
    isQuiet: true,
  });
}
