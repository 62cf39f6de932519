
-- What the audit trail is filtered by, copied from each record. `actor` is a JSON string, since it may hold NUL,
-- which also rules out the JSON operators here. Nearly all entries are uses of secrets, so the others have an index of their own.
ALTER TABLE stateward.audit
    ADD COLUMN at BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN actor TEXT COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN action TEXT COLLATE "C" NOT NULL DEFAULT '';
UPDATE stateward.audit SET
    at = round(extract(epoch FROM CAST(substring(record FROM '"at":"([^"]+)"') AS TIMESTAMPTZ)) * 1000),
    actor = substring(record FROM '"actor":(".*"),"action":"'),
    action = substring(record FROM '"action":"([^"]*)"');
CREATE INDEX audit_changes ON stateward.audit (tenant, position) WHERE action <> 'use';
