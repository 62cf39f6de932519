-- As on PostgreSQL, where it makes a host of format 1 fail its readiness check.
UPDATE settings SET name = 'vault_key_check' WHERE name = 'vault_canary';

-- Each workflow's instances wake in a lane of their own, named by a colon and the workflow.
UPDATE agenda AS a SET lane = ':' || i.workflow FROM instances AS i
WHERE a.effect = '' AND i.tenant = a.tenant AND i.instance = a.instance;

-- Bulk work that is done in short batches, in the order of `number`. `workflow` is empty for work on the whole tenant.
-- `record` holds what is to be done and the cursor. A job's last batch deletes its row.
CREATE TABLE jobs (
    tenant   TEXT    NOT NULL,
    workflow TEXT    NOT NULL,
    number   INTEGER NOT NULL,
    kind     TEXT    NOT NULL,
    done     INTEGER NOT NULL,
    total    INTEGER,
    record   TEXT    NOT NULL,
    PRIMARY KEY (tenant, workflow, number)
) STRICT;

-- In key order, so that a job can go on from its cursor.
DROP INDEX agenda_awaiting_config;
CREATE INDEX agenda_awaiting_config ON agenda (tenant, effect, instance) WHERE awaits_config = 1;

-- What retention asks of an event's answer: 1 while it is queued, 2 if it was refused, and otherwise 0.
-- Format 1 wrote `outcome` as each answer's first member.
ALTER TABLE receipts ADD COLUMN outcome INTEGER NOT NULL DEFAULT 0;
UPDATE receipts SET outcome = CASE WHEN answer LIKE '{"outcome":"queued"%' THEN 1 ELSE 2 END
WHERE answer LIKE '{"outcome":"queued"%' OR answer LIKE '{"outcome":"refused"%';

-- Set once a member of a group has ended: the group's name, and the member's status.
ALTER TABLE effects ADD COLUMN group_name TEXT;
ALTER TABLE effects ADD COLUMN ending TEXT;
CREATE INDEX effects_by_group ON effects (tenant, instance, group_name, ending, number) WHERE group_name IS NOT NULL;

-- A hook's verified deliveries, with a row for each event. `status` is 0 while it is queued, 1 while it is kept for a
-- person, and higher once it is finished, which drops `request`. `digest` is a hash of the signed bytes, and `variant`
-- has one for each unsigned part. `cause` ties an unfinished one to its task. `due_at` is real time.
-- At `expires_at` the row goes, unless its signature `is_lasting`: then its hashes stay.
CREATE TABLE deliveries (
    position   INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant     TEXT    NOT NULL,
    hook       TEXT    NOT NULL,
    stamp      INTEGER NOT NULL,
    digest     BLOB    NOT NULL,
    variant    BLOB    NOT NULL,
    status     INTEGER NOT NULL,
    cause      TEXT,
    workflow   TEXT,
    instance   BLOB,
    content    BLOB,
    due_at     INTEGER NOT NULL,
    pause      INTEGER NOT NULL,
    expires_at INTEGER,
    is_lasting INTEGER NOT NULL,
    record     TEXT,
    request    TEXT
) STRICT;
CREATE UNIQUE INDEX deliveries_by_digest ON deliveries (tenant, hook, digest);
CREATE INDEX deliveries_listed ON deliveries (tenant, hook, position) WHERE record IS NOT NULL;
CREATE INDEX deliveries_by_instance ON deliveries (tenant, instance, status, position) WHERE instance IS NOT NULL;
CREATE INDEX deliveries_due ON deliveries (tenant, hook, due_at) WHERE status = 0;
CREATE INDEX deliveries_by_cause ON deliveries (tenant, hook, cause, position) WHERE cause IS NOT NULL;
CREATE INDEX deliveries_by_expiry ON deliveries (expires_at) WHERE expires_at IS NOT NULL;

-- How often each thing has happened at a hook. `outcome` and `reason` are the host's own words, which bounds the rows.
CREATE TABLE delivery_counts (
    tenant  TEXT    NOT NULL,
    hook    TEXT    NOT NULL,
    outcome TEXT    NOT NULL,
    reason  TEXT    NOT NULL,
    total   INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    detail  TEXT    NOT NULL,
    PRIMARY KEY (tenant, hook, outcome, reason)
) STRICT, WITHOUT ROWID;

-- `stamp` is random and new with each write: the compared value. `due_at` is when it next needs a host, and
-- `leased_until` is real time. A deleted one keeps a row with no `settings`, so that no run is repeated under its name.
CREATE TABLE schedules (
    tenant       TEXT    NOT NULL,
    name         TEXT    NOT NULL,
    stamp        INTEGER NOT NULL,
    due_at       INTEGER,
    leased_until INTEGER NOT NULL,
    progress     TEXT    NOT NULL,
    settings     TEXT,
    PRIMARY KEY (tenant, name)
) STRICT;
CREATE INDEX schedules_due ON schedules (due_at) WHERE due_at IS NOT NULL;

-- What became of each schedule's latest runs. `instance` is there for an erasure to find them by.
CREATE TABLE schedule_runs (
    tenant   TEXT    NOT NULL,
    schedule TEXT    NOT NULL,
    number   INTEGER NOT NULL,
    instance BLOB    NOT NULL,
    record   TEXT    NOT NULL,
    PRIMARY KEY (tenant, schedule, number)
) STRICT;
CREATE INDEX schedule_runs_by_instance ON schedule_runs (tenant, instance);

-- What has been spent under the limits of a connector or a source: a row for each value of a `by`, whose hash is in
-- `account`. `tenant` owns the resource. `due_at` is real time plus any manual clock's.
CREATE TABLE limit_accounts (
    tenant      TEXT    NOT NULL,
    resource    TEXT    NOT NULL,
    account     TEXT    NOT NULL,
    has_waiters INTEGER NOT NULL,
    due_at      INTEGER NOT NULL,
    record      TEXT    NOT NULL,
    PRIMARY KEY (tenant, resource, account)
) STRICT;
CREATE INDEX limit_accounts_due ON limit_accounts (due_at);
CREATE INDEX limit_accounts_due_by_resource ON limit_accounts (tenant, resource, due_at) WHERE due_at >= 0;

-- Each attempt's sums, while they are in a window and may be given back.
CREATE TABLE limit_sums (
    tenant   TEXT    NOT NULL,
    resource TEXT    NOT NULL,
    ticket   INTEGER NOT NULL,
    due_at   INTEGER NOT NULL,
    record   TEXT    NOT NULL,
    PRIMARY KEY (tenant, resource, ticket)
) STRICT;
CREATE INDEX limit_sums_due ON limit_sums (due_at);
CREATE INDEX limit_sums_due_by_resource ON limit_sums (tenant, resource, due_at) WHERE due_at >= 0;

-- The queue of each account. `tenant`, `effect` and `instance` name a row of the agenda. `waits_for` is the key of
-- the limit, or null for a turn that is kept while the wait is for another.
CREATE TABLE limit_waiters (
    tenant    TEXT    NOT NULL,
    instance  BLOB    NOT NULL,
    effect    TEXT    NOT NULL,
    owner     TEXT    NOT NULL,
    resource  TEXT    NOT NULL,
    account   TEXT    NOT NULL,
    place     INTEGER NOT NULL,
    waits_for TEXT,
    needs     TEXT    NOT NULL,
    PRIMARY KEY (tenant, instance, effect, owner, resource, account)
) STRICT, WITHOUT ROWID;
CREATE INDEX limit_waiters_in_order ON limit_waiters (owner, resource, account, place, instance, effect);

-- What commits have to tell a ledger, until it has read them.
CREATE TABLE limit_notices (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant   TEXT NOT NULL,
    resource TEXT NOT NULL,
    record   TEXT NOT NULL
) STRICT;
CREATE INDEX limit_notices_by_resource ON limit_notices (tenant, resource, position);

-- The counts of a workflow's shadow. `id` tells it from an earlier one, whose late results are dropped.
CREATE TABLE shadows (
    tenant    TEXT    NOT NULL,
    workflow  TEXT    NOT NULL,
    id        INTEGER NOT NULL,
    record    TEXT    NOT NULL,
    -- When the tenant last erased a person.
    erased_at INTEGER,
    PRIMARY KEY (tenant, workflow)
) STRICT;

-- 0 for a version that has only been a shadow.
ALTER TABLE versions ADD COLUMN was_active INTEGER NOT NULL DEFAULT 1;

-- Its latest differences. `instance` is there for an erasure to find them by, and is empty if they name none.
CREATE TABLE shadow_differences (
    tenant   TEXT    NOT NULL,
    workflow TEXT    NOT NULL,
    number   INTEGER NOT NULL,
    instance BLOB    NOT NULL,
    record   TEXT    NOT NULL,
    PRIMARY KEY (tenant, workflow, number)
) STRICT;
CREATE INDEX shadow_differences_by_instance ON shadow_differences (tenant, instance);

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

-- An id that outlives its instance now has the `outcome` 3, and keyed hashes for `instance` and `event`. These are the
-- ones that format 1 left, which a host rewrites.
CREATE INDEX receipts_unkeyed ON receipts (tenant) WHERE answer IS NULL AND outcome = 0;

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

-- For notifications. `notify_at` is when a task may next have news, and each write of the task sets it to 0. `notified`
-- says by hashes who has been told what. `stamp` counts the row's writes: the compared value.
ALTER TABLE tasks ADD COLUMN stamp INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN notify_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN notified TEXT;
-- The second condition always holds. It keeps the planner off this index unless a statement repeats it.
CREATE INDEX tasks_to_notify ON tasks (tenant, notify_at, id) WHERE is_open = 1 AND notify_at >= 0;
CREATE INDEX resources_notifying ON resources (tenant) WHERE kind = 'notification';

-- An accepted task is overdue a second after the time that it was accepted for.
UPDATE tasks
SET overdue_at = CAST(round((julianday(record ->> '$.at') - julianday('1970-01-01')) * 86400000) AS INTEGER) + 1000
WHERE is_open = 1 AND status = 'accepted';
