// Line drawings on a grid of 24.

import { svg } from "../dom.js";

/** @param {number} x @param {number} y @param {number} r */
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
/** @param {number} x @param {number} y @param {number} width @param {number} height */
const box = (x, y, width, height) =>
  `M${x + 2} ${y}h${width - 4}q2 0 2 2v${height - 4}q0 2-2 2h${4 - width}q-2 0-2-2v${4 - height}q0-2 2-2`;

/** @type {Record<string, string>} */
const PATHS = {
  overview: "M3 12h4l3-7.5 4 15 3-7.5h4",
  effects: "M13 3L5 13.5h6L10.5 21l8.5-11h-6z",
  jobs: "M4 6.5L5.5 8l3-3.5M4 13l1.5 1.5 3-3.5M12 6.5h8M12 13h8M12 19.5h8M5 19.5h2",
  erasure: "M8.5 20L4 15.5q-1-1 0-2l9-9q1-1 2 0l5 5q1 1 0 2L11.5 20M8.5 20H20M8.5 9l7 7",
  pause: "M9 5v14M15 5v14",
  repair: "M14.5 3.5a5.5 5.5 0 0 0-4.5 7.5l-6.5 6.5 3 3L13 14a5.5 5.5 0 0 0 7.5-5.5L17 11l-4-4z",
  stop: box(6, 6, 12, 12),
  tasks: `${box(4, 4, 16, 16)}M8.5 12l2.5 2.5 4.5-5`,
  instances: "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5",
  workflows: `${box(3, 3, 8, 7)}${box(13, 14, 8, 7)}M7 10v4.5q0 3 3 3h3`,
  schedules: `${box(4, 5, 16, 16)}M4 10h16M8.5 3v4M15.5 3v4`,
  notes: `${box(5, 3, 14, 18)}M9 8h6M9 12h6M9 16h3`,
  contacts: `${circle(12, 8, 4)}M4.5 21c0-8 15-8 15 0`,
  connectors: "M21 3L3 10l7.5 3.5L14 21zM21 3L10.5 13.5",
  sources: "M4 6c0-4 16-4 16 0s-16 4-16 0v12c0 4 16 4 16 0V6M4 12c0 4 16 4 16 0",
  hooks: "M12 3v11M7.5 10l4.5 4.5L16.5 10M4 15v3q0 2 2 2h12q2 0 2-2v-3",
  limits: "M4.5 18a9 9 0 1 1 15 0M12 13l4-5",
  secrets: `${box(5, 10, 14, 11)}M8 10V7a4 4 0 0 1 8 0v3`,
  tokens: `${circle(8, 16, 4)}M11 13l9-9M16 8l3 3`,
  sso: "M14 4h4q2 0 2 2v12q0 2-2 2h-4M4 12h10M10 8l4 4-4 4",
  people: `${circle(9, 8, 3.5)}M2.5 20c0-7 13-7 13 0M15.5 4.7a3.5 3.5 0 0 1 0 6.6M18 15c2.2.8 3.5 2.5 3.5 5`,
  notifications: "M4.5 17.5L6 15v-5a6 6 0 0 1 12 0v5l1.5 2.5zM10 20.5h4",
  previous: "M15 6l-6 6 6 6",
  usage: "M5 20v-7M12 20V4M19 20V9",
  audit: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  tenant: "M5 21V4h10v17M15 10h4v11M3 21h18M9 8h2M9 12h2M9 16h2",
  approval: "M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6zM9 12l2 2 4-4",
  handoff: `${circle(9, 8, 3.5)}M2.5 20c0-7 13-7 13 0M16 11h6M19.5 8.5L22 11l-2.5 2.5`,
  exception: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  good: `${circle(12, 12, 9)}M8.5 12l2.5 2.5 4.5-5`,
  warn: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  bad: `${circle(12, 12, 9)}M12 7.5v5.5M12 16.5v.1`,
  plain: `${circle(12, 12, 9)}M12 11v5.5M12 7.5v.1`,
  accent: `${circle(12, 12, 9)}M12 7v5l3 2`,
  timer: `${circle(12, 12, 9)}M12 7v5l3 2`,
  step: "M5 12h14M13 6l6 6-6 6",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  choose: "M8 9l4-4 4 4M8 15l4 4 4-4",
  next: "M9 6l6 6-6 6",
  menu: "M4 7h16M4 12h16M4 17h16",
  close: "M6 6l12 12M18 6L6 18",
  keyboard: `${box(2.5, 6, 19, 12)}M8 14.5h8M7 10.5h.1M12 10.5h.1M17 10.5h.1`,
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z",
  "sign-out": "M10 4H6q-2 0-2 2v12q0 2 2 2h4M10 12h10M16 8l4 4-4 4",
};

/** @param {string} name */
export function icon(name) {
  return svg(
    "svg.icon",
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] ?? PATHS.plain }),
  );
}
