// A list whose filters the host refuses. The reason takes the list's place, so that the filters can be corrected.

import { h } from "../dom.js";
import { callout } from "../ui/parts.js";
import { sentence } from "../ui/text.js";

/** Why a filter cannot be used, or not yet. Any other error is thrown on. @param {import("../api.js").Problem} error */
export function refusal(error) {
  if (error.code === "indexing" || error.code === "invalid") return error.message;
  throw error;
}

/** @param {string} reason */
export function refused(reason) {
  return callout("warn", "No list can be shown", h("p", sentence(reason)));
}
