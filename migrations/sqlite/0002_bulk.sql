
-- The jobs that people start. `work` is the request, sealed by the vault, and is dropped when `ending` is set.
-- `stamp` is random and new with each turn: the compared value. `leased_until` is real time, and zero between turns.
CREATE TABLE bulk_jobs (
    position     INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant       TEXT    NOT NULL,
    id           TEXT    NOT NULL,
    stamp        INTEGER NOT NULL,
    leased_until INTEGER NOT NULL,
    finished_at  INTEGER,
    record       TEXT    NOT NULL,
    progress     TEXT    NOT NULL,
    ending       TEXT,
    work         TEXT
) STRICT;
CREATE UNIQUE INDEX bulk_jobs_by_id ON bulk_jobs (tenant, id);
CREATE INDEX bulk_jobs_listed ON bulk_jobs (tenant, position);
CREATE INDEX bulk_jobs_running ON bulk_jobs (tenant, position) WHERE finished_at IS NULL;
CREATE INDEX bulk_jobs_finished ON bulk_jobs (finished_at) WHERE finished_at IS NOT NULL;

-- What a job has yet to act on, and with a `reason` its first failures. `job` is the job's position. `target` is a
-- task's or an effect's id, or empty, and `created_at` is the instance's.
CREATE TABLE bulk_items (
    tenant     TEXT    NOT NULL,
    job        INTEGER NOT NULL,
    number     INTEGER NOT NULL,
    instance   BLOB    NOT NULL,
    target     TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    reason     TEXT,
    detail     TEXT,
    PRIMARY KEY (tenant, job, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX bulk_items_by_instance ON bulk_items (tenant, instance);
CREATE INDEX bulk_items_failed ON bulk_items (tenant, job, number) WHERE reason IS NOT NULL;
