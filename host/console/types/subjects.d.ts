interface HeldInstance {
  workflow: string;
  key: string;
  state: string;
  status: string;
  steps: number;
  effects: number;
  tasks: number;
  events: number;
  in_doubt: string | null;
}
interface SubjectView {
  total: number;
  instances: HeldInstance[];
  contacts: { key: string; facts: string[] }[];
  people: string[];
  total_deliveries: number;
  deliveries: { hook: string; event: string | null; status: string; received_at: string }[];
  indexing: boolean;
}
interface ErasureReport {
  instances: number;
  contacts: number;
  people: number;
  deliveries: number;
  redacted: number;
  held: number;
  held_back: { workflow: string; effect: string }[];
  remaining: { what: string; workflow: string | null; count: number; examples: string[] }[];
}
