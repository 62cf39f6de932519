
-- What a definition's `indexed` and `subjects` point at in each instance's data. `field` is a hash of the workflow and
-- the index's name. `value` sorts as numbers and times do, and is a hash for other text. All of a tenant's subjects
-- share one `field`, and have the instance's hash as their `key`.
CREATE TABLE index_entries (
    tenant   TEXT NOT NULL,
    instance BLOB NOT NULL,
    field    BLOB NOT NULL,
    value    TEXT NOT NULL,
    key      TEXT NOT NULL,
    PRIMARY KEY (tenant, instance, field, value)
) STRICT, WITHOUT ROWID;
-- The condition always holds. It keeps the planner off this index unless a statement repeats it.
CREATE INDEX index_entries_by_value ON index_entries (tenant, field, value, key) WHERE key <> '';

-- What a list of effects across instances is filtered and ordered by. `reason` is empty if there is none.
ALTER TABLE effects ADD COLUMN status TEXT NOT NULL DEFAULT '';
ALTER TABLE effects ADD COLUMN workflow TEXT NOT NULL DEFAULT '';
ALTER TABLE effects ADD COLUMN connector TEXT NOT NULL DEFAULT '';
ALTER TABLE effects ADD COLUMN kind TEXT NOT NULL DEFAULT '';
ALTER TABLE effects ADD COLUMN reason TEXT NOT NULL DEFAULT '';
ALTER TABLE effects ADD COLUMN declared_at INTEGER NOT NULL DEFAULT 0;
UPDATE effects AS e SET
    status = e.record ->> '$.status',
    workflow = i.workflow,
    connector = e.record ->> '$.rules.connector',
    kind = e.record ->> '$.identity.kind',
    reason = coalesce(e.record ->> '$.reason.code', ''),
    declared_at = CAST(round((julianday(e.record ->> '$.declared_at') - julianday('1970-01-01')) * 86400000) AS INTEGER)
FROM instances AS i WHERE i.tenant = e.tenant AND i.instance = e.instance;
CREATE INDEX effects_by_class ON effects (tenant, status, connector, workflow, kind, reason, declared_at, number, id)
WHERE connector <> '';
