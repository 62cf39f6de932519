// What `GET W/shadow` gives.

interface ShadowReport {
  version: number;
  share: number;
  since: string;
  steps: number;
  differing: number;
  skipped: number;
  undecided: number;
  differing_in: Record<string, number>;
  effects: Record<string, { live: number; shadow: number }>;
  differences: ShadowDifference[];
}

interface ShadowDifference {
  at: string;
  key: string | null;
  event_type: string;
  differs_in: string[];
  live: ShadowDecision;
  shadow: ShadowDecision;
  changes: { path: string; live: unknown; shadow: unknown }[];
}

interface ShadowDecision {
  outcome: string;
  detail: string | null;
  log: string;
}
