// Tasks, and the rules of approvals.

type TaskActionName =
  "approve" | "recheck" | "deny" | "assign" | "accept" | "decline" | "complete" | "resolve" | "retry" | "skip";

interface ApprovalRule {
  needs?: number;
  above?: Record<string, unknown>;
  approvers?: string[] | null;
  valid_for?: string;
  exclude_sender?: boolean;
}
/** A single rule is written without its list. */
type ApprovalRules = ApprovalRule | ApprovalRule[];
interface Approval {
  by: string;
  at: string;
  expires_at: string;
}
interface RuleProgress {
  needs: number;
  approvers: string[] | null;
  given: number;
}

/** How an action went. */
interface Outcome {
  tone: Tone;
  title: string;
  detail?: string | null;
}

interface Fact {
  source: string;
  key: string;
  fields: string[];
  value: unknown;
  changed: boolean | null;
  error: string | null;
}
interface Task extends Tagged {
  id: string;
  type: string;
  status: string;
  overdue: boolean;
  owner: string | null;
  question: string;
  workflow: string;
  key: string;
  resource: string | null;
  intent: string | null;
  reason: string | null;
  effect: string | null;
  event: string | null;
  requested_at: string | null;
  accept_by: string | null;
  at: string | null;
  answer: unknown;
  approvers: string[] | null;
  summary: string | null;
  kind: string | null;
  connector: string | null;
  needs: number;
  approvals: Approval[];
  rules: RuleProgress[];
  denial: { by: string; reason: string | null } | null;
  note: string | null;
  actions: TaskActionName[];
  created_at: string;
  finished_at: string | null;
  resolution: string | null;
  log: string;
  payload?: unknown;
  answer_schema?: Schema;
  facts?: Fact[];
  eligible?: string[] | null;
  cannot_approve?: string;
  effect_status?: string;
  effect_detail?: string;
  replaced_by?: string | null;
  retried?: { outcome: "worked" | "failed" | "pending"; detail: string | null };
}
