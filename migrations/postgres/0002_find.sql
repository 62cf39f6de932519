
CREATE TABLE stateward.index_entries (
    tenant   TEXT COLLATE "C" NOT NULL,
    instance BYTEA NOT NULL,
    field    BYTEA NOT NULL,
    value    TEXT COLLATE "C" NOT NULL,
    key      TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant, instance, field, value)
);
CREATE INDEX index_entries_by_value ON stateward.index_entries (tenant, field, value, key) WHERE key <> '';

ALTER TABLE stateward.effects
    ADD COLUMN status      TEXT COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN workflow    TEXT COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN connector   TEXT COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN kind        TEXT COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN reason      TEXT COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN declared_at BIGINT NOT NULL DEFAULT 0;
-- No member can be read from a document that has a NUL anywhere, so those are left out here.
UPDATE stateward.effects AS e SET (status, workflow, connector, kind, reason, declared_at) = (
    SELECT r ->> 'status', i.workflow, r #>> '{rules,connector}', r #>> '{identity,kind}',
        coalesce(r #>> '{reason,code}', ''), extract(epoch FROM CAST(r ->> 'declared_at' AS TIMESTAMPTZ)) * 1000
    FROM CAST(regexp_replace(e.record, '(\\\\)|\\u0000', '\1', 'g') AS JSON) AS r
)
FROM stateward.instances AS i WHERE i.tenant = e.tenant AND i.instance = e.instance;
CREATE INDEX effects_by_class
ON stateward.effects (tenant, status, connector, workflow, kind, reason, declared_at, number, id) WHERE connector <> '';
