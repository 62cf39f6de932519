import { component } from "../sdk/component.ts";
import { workflow } from "./workflow.ts";

export const logic = component(workflow);
