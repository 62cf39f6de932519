
CREATE TABLE stateward.jobs (
    tenant   TEXT COLLATE "C" NOT NULL,
    workflow TEXT COLLATE "C" NOT NULL,
    number   BIGINT NOT NULL,
    kind     TEXT COLLATE "C" NOT NULL,
    done     BIGINT NOT NULL,
    total    BIGINT,
    record   TEXT NOT NULL,
    PRIMARY KEY (tenant, workflow, number)
);

DROP INDEX stateward.agenda_awaiting_config;
CREATE INDEX agenda_awaiting_config ON stateward.agenda (tenant, effect, instance) WHERE awaits_config = 1;
