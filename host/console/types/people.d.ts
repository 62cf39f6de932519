interface Person extends Tagged {
  subject: string;
  email: string | null;
  groups: string[];
  roles: Role[];
}
interface PersonChange {
  warnings: string[];
  revoked_tokens: number;
  reopened_tasks: number;
  stale_effects: number;
  reviewing: boolean;
}
