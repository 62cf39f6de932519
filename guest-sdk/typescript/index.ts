// Stateward workflows in TypeScript. The definition is derived from the handlers, and its schemas from Zod's.

export { child, host, tell } from "./instances.ts";
export type { ApprovalRule, Denial } from "./parts.ts";
export { effect, event, handoff, prompt, repeatingTimer, source, timer } from "./parts.ts";
export { days, Fault, hours, minutes, Refusal, type Step, seconds } from "./step.ts";
export { type Handler, Workflow } from "./workflow.ts";
