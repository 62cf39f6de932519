
-- What the audit trail is filtered by, copied from each record. `actor` is a JSON string, since it may hold NUL.
-- Nearly all entries are uses of secrets, so the others have an index of their own.
ALTER TABLE audit ADD COLUMN at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE audit ADD COLUMN actor TEXT NOT NULL DEFAULT '';
ALTER TABLE audit ADD COLUMN action TEXT NOT NULL DEFAULT '';
UPDATE audit SET
    at = CAST(round((julianday(record ->> '$.at') - julianday('1970-01-01')) * 86400000) AS INTEGER),
    actor = record -> '$.actor',
    action = record ->> '$.action';
CREATE INDEX audit_changes ON audit (tenant, position) WHERE action <> 'use';
