interface Caller {
  session_expires_at?: string;
}

interface SsoSettings {
  issuer: string;
  client_id: string;
  client_secret: string | null;
  scopes: string[];
  subject_claim: string;
  groups_claim: string | null;
  roles: Record<string, string[]>;
  session_lifetime: string;
}

interface Sso extends SsoSettings {
  etag: string;
  redirect_url: string | null;
  warnings: string[];
}
