// The overview's charts of the last hours.

import { h, svg } from "../dom.js";
import { grouped, localTime } from "../ui/text.js";

const HEIGHT = 24;
const PERIOD_MILLISECONDS = 5 * 60_000;

/** @param {HealthHistory} history @param {number} waiting How much waits now. */
export function chartTiles(history, waiting) {
  /** @type {(label: string, values: number[], tone: Tone, figure?: number) => Child} */
  const tile = (label, values, tone, figure = sum(values)) =>
    h(
      "div.tile",
      h("span", label),
      h("strong", grouped(figure)),
      chart(history, label, values, tone),
      h("div.axis", h("small", "6 hours ago"), h("small", "now")),
    );
  return h(
    "div.tiles.four",
    tile("Steps", history.steps, "accent"),
    tile("Failed calls", history.failed_calls, "bad"),
    tile("Failed effects", history.failed_effects, "bad"),
    tile("Waiting now", endingWith(history, history.waiting, waiting), "warn", waiting),
  );
}

/**
 * What a resource has done, with its failures over that. Of one that is in trouble, how much has waited.
 * @param {HealthHistory} history
 * @param {ListedHealth} resource
 */
export function resourceChart(history, { kind, name, state, waiting }) {
  const { done = [], failed = [], waiting: waited = [] } = history.resources[`${kind}/${name}`] ?? {};
  if (state !== "ok" || kind === "hooks" || kind === "schedules") {
    return chart(history, "Waiting", endingWith(history, waited, waiting), "warn");
  }
  if (kind === "workflows") return chart(history, "Steps", done, "accent");
  const calls = done.map((answered, period) => answered + failed[period]);
  return chart(history, "Calls", calls, "accent", failed);
}

/**
 * What waits is sampled only every few seconds, so the present period is raised to the live figure.
 * @param {HealthHistory} history
 * @param {number[]} waited
 * @param {number} waiting
 */
function endingWith({ steps }, waited, waiting) {
  return steps.map((_, period) => Math.max(waited[period] ?? 0, period === steps.length - 1 ? waiting : 0));
}

/**
 * A bar for each period.
 * @param {HealthHistory} history
 * @param {string} label
 * @param {number[]} values
 * @param {Tone} tone
 * @param {number[]} [failed] The part of each value that is drawn as failures.
 */
function chart({ from, steps }, label, values, tone, failed = []) {
  const highest = Math.max(0, ...values);
  /** @type {(look: Tone, what: string) => (value: number, period: number) => Child} */
  const bar = (look, what) => (value, period) => {
    if (!value) return null;
    const height = Math.max((value / highest) * HEIGHT, 1.5);
    const start = localTime(new Date(Date.parse(from) + period * PERIOD_MILLISECONDS).toISOString());
    const title = svg("title", `${what} from ${start}: ${grouped(value)}`);
    return svg(`rect.${look}`, { x: period + 0.1, y: HEIGHT - height, width: 0.8, height }, title);
  };
  return svg(
    "svg.chart",
    {
      viewBox: `0 0 ${steps.length} ${HEIGHT}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${label} in the last 6 hours, at most ${grouped(highest)} in 5 minutes`,
    },
    values.map(bar(tone, label)),
    failed.map(bar("bad", "Failed")),
  );
}

/** @param {number[]} numbers */
export function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}
