
-- Set while an item waits for a failure or a pause: the path of the resource, and since when. `failed_at` is its latest
-- failure, 0 if it only waits behind the failures of others, and null for a pause.
ALTER TABLE agenda ADD COLUMN trouble TEXT;
ALTER TABLE agenda ADD COLUMN trouble_since INTEGER;
ALTER TABLE agenda ADD COLUMN failed_at INTEGER;
CREATE INDEX agenda_in_trouble ON agenda (tenant, trouble, trouble_since, is_real, due_at) WHERE trouble IS NOT NULL;
CREATE INDEX agenda_by_failure ON agenda (tenant, trouble, failed_at) WHERE failed_at IS NOT NULL;

-- When a call to each resource was last answered and when one last failed, in real time. 0 is never.
CREATE TABLE last_calls (
    tenant      TEXT    NOT NULL,
    resource    TEXT    NOT NULL,
    answered_at INTEGER NOT NULL,
    failed_at   INTEGER NOT NULL,
    PRIMARY KEY (tenant, resource)
) STRICT, WITHOUT ROWID;

-- The charts. Each host adds to `done` and `failed` of the period that begins `at`, and raises `waiting`.
CREATE TABLE health_samples (
    tenant   TEXT    NOT NULL,
    at       INTEGER NOT NULL,
    resource TEXT    NOT NULL,
    done     INTEGER NOT NULL,
    failed   INTEGER NOT NULL,
    waiting  INTEGER NOT NULL,
    PRIMARY KEY (tenant, at, resource)
) STRICT, WITHOUT ROWID;
CREATE INDEX health_samples_by_age ON health_samples (at);
