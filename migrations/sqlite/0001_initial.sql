-- A step dirties one scattered page in each of `instances`, `receipts` and `journal_by_instance`; all else
-- is appended to, or touched only when it changes. Records are JSON text. Times are milliseconds.

CREATE TABLE settings (
    name  TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- `epoch` changes with any of the tenant's configuration, and every commit is checked against it.
CREATE TABLE tenants (
    tenant  TEXT    NOT NULL PRIMARY KEY,
    epoch   INTEGER NOT NULL,
    limits  TEXT    NOT NULL,
    erasing INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

-- Sources, connectors, hooks, secrets, tokens and active workflow versions.
CREATE TABLE resources (
    tenant TEXT NOT NULL,
    kind   TEXT NOT NULL,
    name   TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (tenant, kind, name)
) STRICT;

-- Stored once, however many tenants use it.
CREATE TABLE components (
    digest     TEXT    NOT NULL PRIMARY KEY,
    size       INTEGER NOT NULL,
    definition TEXT    NOT NULL,
    wasm       BLOB    NOT NULL
) STRICT;

CREATE TABLE versions (
    tenant      TEXT    NOT NULL,
    workflow    TEXT    NOT NULL,
    version     INTEGER NOT NULL,
    digest      TEXT    NOT NULL REFERENCES components,
    uploaded_at INTEGER NOT NULL,
    PRIMARY KEY (tenant, workflow, version)
) STRICT, WITHOUT ROWID;
CREATE INDEX versions_by_digest ON versions (digest);

-- `instance` is a hash of workflow and key. `stamp` is random and new with each commit: the compared value.
-- `remove_at` is set once it is final.
CREATE TABLE instances (
    tenant       TEXT    NOT NULL,
    instance     BLOB    NOT NULL,
    stamp        INTEGER NOT NULL,
    workflow     TEXT    NOT NULL,
    key          TEXT    NOT NULL,
    state        TEXT    NOT NULL,
    status       TEXT    NOT NULL,
    data_version INTEGER NOT NULL,
    remove_at    INTEGER,
    record       TEXT    NOT NULL,
    PRIMARY KEY (tenant, instance)
) STRICT;
CREATE INDEX instances_by_state ON instances (tenant, workflow, status, state, key);
CREATE INDEX instances_to_remove ON instances (remove_at, tenant, instance) WHERE remove_at IS NOT NULL;

-- How many instances each shelf of `instances_by_state` holds: the sum over its shards, as in `usage`.
CREATE TABLE shelves (
    tenant    TEXT    NOT NULL,
    workflow  TEXT    NOT NULL,
    status    TEXT    NOT NULL,
    state     TEXT    NOT NULL,
    shard     INTEGER NOT NULL,
    instances INTEGER NOT NULL,
    PRIMARY KEY (tenant, workflow, status, state, shard)
) STRICT, WITHOUT ROWID;

-- `event` is a hash of the event's id. One whose step has left the history lasts until `expires_at`; after an
-- erasure only its hashes do. A contact, too, has a receipt for each effect that has written to it.
CREATE TABLE receipts (
    tenant     TEXT    NOT NULL,
    instance   BLOB    NOT NULL,
    event      BLOB    NOT NULL,
    at         INTEGER NOT NULL,
    content    BLOB,
    answer     TEXT,
    expires_at INTEGER,
    PRIMARY KEY (tenant, instance, event)
) STRICT, WITHOUT ROWID;
CREATE INDEX receipts_by_expiry ON receipts (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE journal (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant   TEXT    NOT NULL,
    instance BLOB    NOT NULL,
    number   INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    is_step  INTEGER NOT NULL,
    record   TEXT    NOT NULL
) STRICT;
CREATE UNIQUE INDEX journal_by_instance ON journal (tenant, instance, number);

-- The inbox and the held events.
CREATE TABLE waiting (
    tenant   TEXT    NOT NULL,
    instance BLOB    NOT NULL,
    number   INTEGER NOT NULL,
    record   TEXT    NOT NULL,
    data     TEXT,
    PRIMARY KEY (tenant, instance, number)
) STRICT;

-- Ids sort by time, so the rows that are still changing lie together at the end.
-- `doubt` is 1 during an attempt, 2 once its answer is lost, 3 once a person must say, and otherwise 0.
CREATE TABLE effects (
    tenant   TEXT    NOT NULL,
    id       TEXT    NOT NULL,
    instance BLOB    NOT NULL,
    number   INTEGER NOT NULL,
    doubt    INTEGER NOT NULL,
    is_open  INTEGER NOT NULL,
    record   TEXT    NOT NULL,
    payload  TEXT,
    PRIMARY KEY (tenant, id)
) STRICT;
CREATE INDEX effects_by_instance ON effects (tenant, instance, number);
CREATE INDEX effects_in_doubt ON effects (doubt) WHERE doubt > 1;
CREATE INDEX effects_open ON effects (tenant, instance) WHERE is_open = 1;

-- How the effects of one kind and label have ended; `identity` is a hash of the two. -1 is no success.
CREATE TABLE precedents (
    tenant         TEXT    NOT NULL,
    instance       BLOB    NOT NULL,
    identity       BLOB    NOT NULL,
    succeeded_in   INTEGER NOT NULL,
    last_succeeded INTEGER NOT NULL,
    PRIMARY KEY (tenant, instance, identity)
) STRICT, WITHOUT ROWID;

CREATE TABLE tasks (
    tenant     TEXT    NOT NULL,
    id         TEXT    NOT NULL,
    instance   BLOB    NOT NULL,
    type       TEXT    NOT NULL,
    status     TEXT    NOT NULL,
    is_open    INTEGER NOT NULL,
    owner      TEXT,
    overdue_at INTEGER,
    record     TEXT    NOT NULL,
    PRIMARY KEY (tenant, id)
) STRICT;
CREATE INDEX tasks_by_instance ON tasks (tenant, instance);
CREATE INDEX tasks_to_accept ON tasks (overdue_at) WHERE overdue_at IS NOT NULL;
CREATE INDEX tasks_open ON tasks (tenant, id) WHERE is_open = 1;

-- What is due, and when. For an effect `lane` is its connector; for an instance, it and `effect` are empty.
CREATE TABLE agenda (
    tenant        TEXT    NOT NULL,
    instance      BLOB    NOT NULL,
    effect        TEXT    NOT NULL,
    lane          TEXT    NOT NULL,
    is_real       INTEGER NOT NULL,
    due_at        INTEGER NOT NULL,
    awaits_config INTEGER NOT NULL,
    leased_until  INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, effect, instance)
) STRICT, WITHOUT ROWID;
CREATE INDEX agenda_by_lane ON agenda (tenant, lane, is_real, due_at);
CREATE INDEX agenda_awaiting_config ON agenda (tenant) WHERE awaits_config = 1;

-- Each writer adds to its own `shard`, so that hosts do not queue on one row.
CREATE TABLE usage (
    tenant        TEXT    NOT NULL,
    shard         INTEGER NOT NULL,
    steps         INTEGER NOT NULL,
    fuel          INTEGER NOT NULL,
    effects       INTEGER NOT NULL,
    attempts      INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    PRIMARY KEY (tenant, shard)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant   TEXT    NOT NULL,
    resource TEXT    NOT NULL,
    record   TEXT    NOT NULL
) STRICT;
CREATE INDEX audit_by_tenant ON audit (tenant, position);
CREATE INDEX audit_by_resource ON audit (tenant, resource, position);

CREATE TABLE contacts (
    tenant  TEXT NOT NULL,
    contact TEXT NOT NULL,
    facts   TEXT NOT NULL,
    PRIMARY KEY (tenant, contact)
) STRICT;

-- A deleted note keeps one row with no record, so that its version numbers are never used again.
CREATE TABLE notes (
    tenant    TEXT    NOT NULL,
    name      TEXT    NOT NULL,
    version   INTEGER NOT NULL,
    is_latest INTEGER NOT NULL,
    record    TEXT,
    PRIMARY KEY (tenant, name, version)
) STRICT;
CREATE UNIQUE INDEX notes_latest ON notes (tenant, name) WHERE is_latest = 1;
