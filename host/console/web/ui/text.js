// Times, numbers and the host's sentences, as people read them.

import { h } from "../dom.js";
import { now } from "../session.js";

const DAY = /** @type {const} */ ({
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
const SHORT = new Intl.DateTimeFormat(undefined, DAY);
const DATED = new Intl.DateTimeFormat(undefined, { ...DAY, year: "numeric" });
const PRECISE = new Intl.DateTimeFormat(undefined, { ...DAY, second: "2-digit" });
const RELATIVE = new Intl.RelativeTimeFormat("en");
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["year", 31_536e6],
  ["day", 864e5],
  ["hour", 36e5],
  ["minute", 6e4],
];

/** In the browser's time zone. @param {string} at */
export function localTime(at, withSeconds = false) {
  const date = new Date(at);
  if (Number.isNaN(date.getTime())) return at;
  return (date.getFullYear() !== new Date(now()).getFullYear() ? DATED : withSeconds ? PRECISE : SHORT).format(date);
}

/** As a `datetime-local` field takes it. @param {string} at */
export function fieldTime(at) {
  const date = new Date(at);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - date.getTimezoneOffset() * 6e4).toISOString().slice(0, 19);
}

/** @param {string} at */
export function moment(at, withSeconds = false) {
  return h("time", { datetime: at, title: at }, localTime(at, withSeconds));
}

/** Such as "in 3 days", by the host's clock. @param {string} at */
export function relative(at) {
  return h("time.relative", { datetime: at, title: `${localTime(at)} (${at})` }, distance(at));
}

/** @param {string} at */
export function momentAndRelative(at) {
  return [moment(at), " ", h("span.muted.nowrap", "(", relative(at), ")")];
}

export function retime() {
  for (const time of document.querySelectorAll("time.relative")) {
    const text = distance(time.getAttribute("datetime") ?? "");
    if (time.textContent !== text) time.textContent = text;
  }
}

/** @param {string} at */
function distance(at) {
  const ahead = Date.parse(at) - now();
  const unit = UNITS.find(([, length]) => Math.abs(ahead) >= length);
  if (!unit) return ahead > 1000 ? "in under a minute" : "just now";
  return RELATIVE.format(Math.round(ahead / unit[1]), unit[0]);
}

/** A whole number with separators, and all of its digits. @param {unknown} number */
export function grouped(number) {
  return BigInt(String(number)).toLocaleString();
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {unknown} count */
export function bytes(count) {
  const units = ["bytes", "KiB", "MiB", "GiB", "TiB"];
  const size = Number(String(count));
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  return `${(size / 1024 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 })} ${units[power]}`;
}

/** A line for each rule, which may be none. @param {ApprovalRules | null | undefined} rules */
export function approvalRules(rules) {
  return [rules ?? []].flat().map(({ needs = 1, above = {}, approvers, valid_for = "24h", exclude_sender }) => {
    const amounts = Object.entries(above).map(([pointer, amount]) => `${pointer} is above ${amount}`);
    const who =
      needs === 1
        ? (approvers?.join(" or ") ?? "Any operator")
        : approvers
          ? `${needs} of ${approvers.join(", ")}`
          : `Any ${needs} operators`;
    const condition = amounts.length > 0 && ` if ${amounts.join(" or ")}`;
    return h("div", who, condition, exclude_sender && ", but not the sender", `, valid for ${valid_for}`);
  });
}

/** `needs_human` as "Needs human". @param {string} word */
export function capital(word) {
  return word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");
}

/**
 * One of the host's sentences, with its `names` set as code and its times made local.
 * What a workflow wrote for a person is shown as it is, and does not come through here.
 * @param {string} text
 * @returns {Child}
 */
export function sentence(text) {
  return clause(text.replace(/^[a-z](?=[a-z]*:? )/, (letter) => letter.toUpperCase()));
}

/** Like `sentence`, within one of the console's own. @param {string} text @returns {Child} */
export function clause(text) {
  return text.split(/(`[^`\n]+`|\d{4}-\d\d-\d\dT[\d:.]+Z)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith("`") ? h("code", part.slice(1, -1)) : moment(part);
  });
}
