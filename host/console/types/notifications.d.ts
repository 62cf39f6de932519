// Notifications, as the API returns them. The browser has a `Notification` of its own.

interface TaskNotification extends Tagged {
  name: string;
  on: string[];
  connector: string;
  workflow?: string[];
  kind?: string[];
  reason?: string[];
  to?: string[];
  channel?: string;
  remind?: { every: string; times?: number };
  escalate?: { after: string; to: string[] };
  digest: { after: number; every: string };
  warnings: string[];
  unreached?: NotificationMessage[];
}
interface NotificationMessage {
  id: string;
  to: string | null;
  event: string;
  task: string | null;
  tasks: number;
  connector: string;
  status: string;
  reason: string | null;
  detail: string | null;
  attempts: number;
  at: string;
}
