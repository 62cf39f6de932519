// A tenant's health.

type HealthKind = "connectors" | "sources" | "hooks" | "schedules" | "workflows";

interface ResourceHealth {
  name: string;
  state: string;
  waiting: number;
  needs_human: number;
  since: string | null;
  last_error: { at: string; reason: string; detail: string } | null;
}
interface Health extends Record<HealthKind, ResourceHealth[]> {
  state: string;
  sending_held: boolean;
}
/** With its kind. */
interface ListedHealth extends ResourceHealth {
  kind: HealthKind;
}

interface HealthHistory {
  from: string;
  period: string;
  steps: number[];
  failed_calls: number[];
  failed_effects: number[];
  waiting: number[];
  resources: Record<string, { done: number[]; failed: number[]; waiting: number[] } | undefined>;
}
