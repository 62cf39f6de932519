// Jobs, as the HTTP API gives them.

interface BulkJob {
  id: string;
  action: string;
  description: string;
  select: { workflow?: string } | null;
  status: string;
  total: number;
  done: number;
  failed: number;
  skipped: number;
  reasons: { reason: string; count: number }[];
  failures?: JobFailure[];
  waiting: string | null;
  stopped: { reason: string; detail: string } | null;
  erased: ErasureReport | null;
  by: string;
  created_at: string;
  finished_at: string | null;
}
interface JobFailure {
  workflow: string;
  key: string | null;
  target: string | null;
  reason: string;
  detail: string;
}
interface JobPreview {
  total: number;
  sample: { workflow: string; key: string; state: string; status: string; target: string | null }[];
}
