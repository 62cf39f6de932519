
ALTER TABLE stateward.agenda
    ADD COLUMN trouble TEXT COLLATE "C", ADD COLUMN trouble_since BIGINT, ADD COLUMN failed_at BIGINT;
CREATE INDEX agenda_in_trouble ON stateward.agenda (tenant, trouble, trouble_since, is_real, due_at) WHERE trouble IS NOT NULL;
CREATE INDEX agenda_by_failure ON stateward.agenda (tenant, trouble, failed_at) WHERE failed_at IS NOT NULL;

CREATE TABLE stateward.last_calls (
    tenant      TEXT COLLATE "C" NOT NULL,
    resource    TEXT COLLATE "C" NOT NULL,
    answered_at BIGINT NOT NULL,
    failed_at   BIGINT NOT NULL,
    PRIMARY KEY (tenant, resource)
);

CREATE TABLE stateward.health_samples (
    tenant   TEXT COLLATE "C" NOT NULL,
    at       BIGINT NOT NULL,
    resource TEXT COLLATE "C" NOT NULL,
    done     BIGINT NOT NULL,
    failed   BIGINT NOT NULL,
    waiting  BIGINT NOT NULL,
    PRIMARY KEY (tenant, at, resource)
);
CREATE INDEX health_samples_by_age ON stateward.health_samples (at);
