// Parts of a page that keep themselves up to date, without taking the reader's place from them.

import { hasStatus } from "../api.js";
import { fill, h } from "../dom.js";
import { stringify } from "../json.js";
import { follow } from "./follow.js";
import { button, callout, card, empty } from "./parts.js";
import { sentence } from "./text.js";

export const PAGE_SIZE = 50;
/** @type {WeakMap<Element, {isDue: () => boolean, isSound: () => boolean, update: () => Promise<void>}>} */
const regions = new WeakMap();

/**
 * Draws what `load` gives, and again whenever that changes, for as long as it is on a visible page.
 * It fails if the first load does. A later failure is shown above what was last drawn, unless that no longer exists.
 * @template T
 * @param {() => Promise<T>} load
 * @param {(data: T) => Child} draw
 * @param {{everySeconds?: number | (() => number), isQuiet?: boolean}} [options]
 */
export async function live(load, draw, { everySeconds = 4, isQuiet = false } = {}) {
  const [warning, content] = [h("div.contents"), h("div.contents")];
  const region = h("div.contents", { "data-live": true }, warning, content);
  let [drawn, loads, dueAt] = ["", 0, 0];

  const redraw = async () => {
    const turn = ++loads;
    dueAt = Number.POSITIVE_INFINITY;
    try {
      const data = await load();
      if (turn !== loads) return;
      warning.replaceChildren();
      const text = stringify([data]);
      if (text !== drawn) keepingRows(content, () => replaceKeepingPlace(content, draw(data)));
      drawn = text;
    } catch (error) {
      if (turn === loads) throw error;
    } finally {
      if (turn === loads)
        dueAt = Date.now() + (typeof everySeconds === "number" ? everySeconds : everySeconds()) * 1000;
    }
  };
  const warn = (/** @type {Error} */ error) => {
    const isGone = hasStatus(error, 404);
    if (isGone) {
      content.replaceChildren();
      drawn = "";
    }
    if (isQuiet) return;
    fill(warning, isGone ? gone() : callout("warn", "This may be out of date", h("p", sentence(error.message))));
    if (isGone && region.isConnected) document.title = "Not found · Stateward";
  };
  await redraw();
  regions.set(region, {
    isDue: () => Date.now() >= dueAt,
    isSound: () => !warning.hasChildNodes(),
    update: () => redraw().catch(warn),
  });
  return region;
}

/** It does not repeat the host's words, which name what was erased. */
function gone() {
  return card(null, empty("erasure", "This is no longer here", "It has been erased or deleted."));
}

/**
 * Like `live`, for what comes in pages. `load` is told how many items are wanted, and `draw` gets a button for more.
 * @template T
 * @param {(most: number) => Promise<T>} load
 * @param {(data: T, more: (label?: string) => Child) => Child} draw
 */
export async function growing(load, draw, everySeconds = 4, atFirst = PAGE_SIZE) {
  let most = atFirst;
  const grow = () => {
    most *= 2;
    return update(region);
  };
  const more = (label = "Show more") => h("div.more", button(label, grow));
  /** @type {HTMLElement} */
  const region = await live(
    () => load(most),
    (data) => draw(data, more),
    { everySeconds },
  );
  return region;
}

/**
 * Has a region update when an instance changes. It goes by the clock only while there is no stream, or a load fails.
 * @param {import("../api.js").Api} instance
 * @param {HTMLElement} region
 */
export function following(instance, region) {
  const polled = regions.get(region);
  if (!polled) return region;
  let [hasChanged, isLoading] = [false, false];
  const isOpen = follow(instance, region, () => {
    hasChanged = true;
  });
  const catchUp = async () => {
    [hasChanged, isLoading] = [false, true];
    await polled.update();
    isLoading = false;
  };
  const isDue = () => !isLoading && (hasChanged || (!(isOpen() && polled.isSound()) && polled.isDue()));
  regions.set(region, { ...polled, isDue, update: catchUp });
  return region;
}

/** Loads one region again now. @param {HTMLElement} region */
export function update(region) {
  return regions.get(region)?.update();
}

function onPage() {
  return [...document.querySelectorAll("[data-live]")].flatMap((element) => regions.get(element) ?? []);
}

/** Updates everything now, and once more when what an action set going has had time to happen. */
export async function refresh() {
  await updateAll();
  setTimeout(updateAll, 1000);
}

function updateAll() {
  return Promise.all(onPage().map((region) => region.update()));
}

export function keepFresh() {
  // Whoever comes back from another tab may have changed something there.
  document.addEventListener("visibilitychange", () => document.hidden || updateAll());
  setInterval(() => {
    if (!document.hidden) for (const region of onPage()) if (region.isDue()) region.update();
  }, 500);
}

/**
 * Replaces what `parent` holds, and carries over the focus, what is scrolled and which disclosures are open.
 * @param {HTMLElement} parent
 * @param {Child} children
 */
export function replaceKeepingPlace(parent, children) {
  const identity = (/** @type {Element} */ element) =>
    element.tagName + (element.getAttribute("name") ?? element.getAttribute("href") ?? element.textContent);
  const focusable = () => [...parent.querySelectorAll("a, button, input, select, summary, [tabindex]")];
  const twins = (/** @type {Element} */ element) => focusable().filter((each) => identity(each) === identity(element));
  const focused = document.activeElement;
  const position = focused && parent.contains(focused) ? twins(focused).indexOf(focused) : -1;
  const open = new Set([...parent.querySelectorAll("details[open]")].map((each) => each.getAttribute("data-key")));
  const scrollers = () => [...parent.querySelectorAll("[data-scroll]")];
  const scrolled = new Map(
    scrollers().map((each) => [each.getAttribute("data-scroll"), { left: each.scrollLeft, top: each.scrollTop }]),
  );
  const [x, y] = [scrollX, scrollY];

  fill(parent, children);
  for (const each of parent.querySelectorAll("details")) each.open = open.has(each.getAttribute("data-key"));
  for (const each of scrollers()) each.scrollTo(scrolled.get(each.getAttribute("data-scroll")));
  const heir = focused && position >= 0 && twins(focused)[position];
  if (heir instanceof HTMLElement || heir instanceof SVGElement) heir.focus({ preventScroll: true });
  if (parent.isConnected) scrollTo(x, y);
}

/**
 * Keeps the rows in view where they are, when `redraw` adds or removes others above them. If the row with the focus
 * goes, the one after it gets the focus.
 * @param {HTMLElement} parent
 * @param {() => void} redraw
 */
function keepingRows(parent, redraw) {
  const links = () => [.../** @type {NodeListOf<HTMLAnchorElement>} */ (parent.querySelectorAll(".row-link"))];
  const before = links().map((link) => ({ href: link.href, top: link.getBoundingClientRect().top }));
  const focused = links().findIndex((link) => link.closest("li, tr")?.contains(document.activeElement));
  const isScrolledPast = before[0]?.top < 0;
  redraw();
  const after = new Map(links().map((link) => [link.href, link]));
  const anchor = isScrolledPast && before.find(({ href, top }) => top >= 0 && after.has(href));
  if (anchor) scrollBy(0, (after.get(anchor.href)?.getBoundingClientRect().top ?? 0) - anchor.top);
  if (focused < 0 || parent.contains(document.activeElement)) return;
  const heir = before.slice(focused).find(({ href }) => after.has(href));
  if (heir) after.get(heir.href)?.focus({ preventScroll: true });
}
