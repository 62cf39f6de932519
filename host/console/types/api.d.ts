// The shapes that the console's JSDoc comments name. Most are answers of the HTTP API, as far as it uses them.

type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>;
type Query = Record<string, string | number | boolean | null | undefined>;
/** Of a table. `false` is one that is left out. */
type Column<T> = [title: string, cell: (item: T) => Child] | false;
type Tone = "plain" | "accent" | "good" | "warn" | "bad";
type Role = "admin" | "deploy" | "send" | "operate" | "read";

/** Where the address bar points: `#/TENANT/PATH...?QUERY`. */
interface Place {
  tenant: string;
  path: string[];
  query: Record<string, string>;
}
type Page = (place: Place) => Child | Promise<Child>;

interface List<T> {
  items: T[];
  next: string | null;
}
/** A list gives the entity tag as a member, and `Api` adds it to a single answer. */
interface Tagged {
  etag: string;
}
interface Intervention {
  by: string;
  at: string;
  reason: string | null;
}
interface Pause extends Intervention {
  resource: string;
}
interface Caller {
  subject: string;
  tenant: string | null;
  roles: Role[];
}

interface Edge {
  from: string[] | "*";
  on: string;
  to?: string[];
  must_read?: string[];
  effects?: string[];
}
interface Definition {
  initial: string;
  states: Record<string, { final?: boolean; timers?: Record<string, string> }>;
  edges: Edge[];
  events?: Record<string, { starts?: boolean; schema?: Schema }>;
  effects?: Record<string, { connector: string; valid_in: string[] | "*"; approval?: ApprovalRules; once?: string }>;
}
interface Limit {
  resource: string;
  max: unknown;
  per: string | null;
  by: string | null;
  sum: string | null;
  over: "wait" | "approval" | "fail";
  spent: unknown;
  values: number | null;
  waiting: number;
  restored_at: string | null;
}

interface Workflow extends Tagged {
  name: string;
  version: number;
  digest: string;
  activated_at: string;
  paused: Pause | null;
  shadow: { version: number; digest: string; share: number } | null;
  warnings: string[];
  jobs: { kind: string; done: number; total: number }[];
}
interface DefinedWorkflow extends Workflow {
  definition: Definition;
}
interface Version {
  version: number;
  digest: string;
  bytes: number;
  uploaded_at: string;
  active: boolean;
  shadow: boolean;
}
interface Count {
  state: string;
  status: string;
  count: number;
}

interface InstanceSummary {
  key: string;
  state: string;
  status: string;
  revision: number;
  updated_at: string;
}
interface Instance extends InstanceSummary, Tagged {
  terminated: Intervention | null;
  version: number;
  data: unknown;
  created_at: string;
  entered_at: string;
  run: number;
  started_at: string | null;
  earlier_runs: { run: number; state: string; started_at: string; finished_at: string }[];
  groups: Group[];
  timers: { name: string; at: string; cron?: string; zone?: string }[];
  queued: number;
  held: number;
  parents: { workflow: string; key: string; waiting: boolean }[];
  stall: Stall | null;
}
interface Stall {
  reason: string;
  detail: string;
  since: string;
  retry_at: string | null;
  task: string | null;
  event: { id: string; type: string } | null;
  log: string;
}
interface Group {
  name: string;
  status: string;
  declared: number;
  open: number;
  succeeded: number;
  failed: number;
  stale: number;
  cancelled: number;
}
interface ChildLink {
  workflow: string;
  key: string;
  status: string | null;
}

interface Waiting {
  id: string;
  type: string;
  received_at: string;
  held: boolean;
  /** Only an admin gets it. */
  data?: unknown;
}
interface Evidence {
  source: string;
  key: string;
  fields: string[];
  digest: string | null;
  version: string | null;
}
interface Step {
  number: number;
  run: number;
  at: string;
  event: { id: string; type: string; data?: unknown };
  outcome: string;
  by?: string | null;
  from: string;
  to: string;
  version: number;
  detail: string | null;
  evidence: Evidence[];
  effects: { id: string; kind: string; label: string }[];
  log: string;
}
interface Mark {
  at: string;
  what: string;
  attempt: number;
  detail: string;
}
interface Effect {
  id: string;
  kind: string;
  label: string;
  group: string | null;
  run: number;
  revision: number;
  connector: string;
  status: string;
  reason: string | null;
  explanation: string;
  attempts: number;
  declared_at: string;
  due_at: string | null;
  evidence: Evidence[];
  approvals: Approval[];
  task: string | null;
  child: ChildLink | null;
  can_resend: boolean;
  resent_as: string | null;
  timeline: Mark[];
  response: unknown;
  payload?: unknown;
}

/** As much of JSON Schema as a form is made from. */
interface Schema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  const?: unknown;
  anyOf?: Schema[];
  oneOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  $ref?: string;
  $defs?: Record<string, Schema>;
}

interface Schedule extends Tagged {
  name: string;
  cron?: string;
  every?: string;
  zone?: string;
  workflow: string;
  key: string;
  type: string;
  data: unknown;
  missed: string;
  overlap: string;
  paused: boolean;
  next: string[];
  pending: number;
  waiting: string | null;
  refused: number;
  skipped: { from: string; to: string; count: number; reason: string }[];
}
interface ScheduleRun {
  due: string;
  workflow: string;
  key: string;
  outcome: string;
  reason: string | null;
  detail: string | null;
}
interface Note extends Tagged {
  name: string;
  version: number;
  value: unknown;
  by: string;
  at: string;
}
interface ContactFact {
  kind: string;
  value: unknown;
  origin: { by?: string; workflow?: string; key?: string };
  at: string;
}
interface Contact extends Tagged {
  key: string;
  facts: Record<string, ContactFact>;
}

interface Delivery {
  id: string;
  status: string;
  received_at: string;
  key: string | null;
  event: string | null;
  type: string | null;
  reason: string | null;
  detail: string | null;
}

/** A source, connector or hook. */
interface Resource extends Tagged {
  name: string;
  kind?: string;
  url?: string;
  version?: string;
  verify?: { scheme: string; secret: string };
  workflow?: string;
  warnings?: string[];
  new_tasks?: number;
}
interface Dependency {
  name: string;
  owner: "tenant" | "operator" | "program" | null;
  approval: ApprovalRules | null;
  if_lost: "repeat" | "look_up" | "resend" | "ask" | null;
  secrets: string[];
  used_by: string[];
}
interface Secret extends Tagged {
  name: string;
  workflows: string[];
  origins: string[];
  replaced_at?: string;
  updated_at: string;
}
interface Token extends Tagged {
  id: string;
  subject: string;
  roles: Role[];
  expires_at: string | null;
  created_at: string;
}
interface AuditEntry {
  at: string;
  actor: string;
  action: string;
  resource: string;
  detail: string;
}

/** A graph to lay out. Links name their ends by index. */
interface Size {
  width: number;
  height: number;
}
interface Point {
  x: number;
  y: number;
}
interface Link {
  from: number;
  to: number;
  label: Size;
}

/** A node or a label in its place. The point is its centre. */
interface Box extends Size, Point {}
