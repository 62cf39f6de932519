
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
