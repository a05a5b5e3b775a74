-- Each `body` is a record as JSON, with its secrets sealed. Other columns only find rows.

CREATE TABLE stacks (
    id      TEXT PRIMARY KEY,
    cloud   TEXT NOT NULL,
    region  TEXT NOT NULL,
    project TEXT NOT NULL,
    name    TEXT NOT NULL,
    body    TEXT NOT NULL,
    UNIQUE (cloud, region, project, name)
);

CREATE TABLE resources (
    stack_id TEXT   NOT NULL,
    number   BIGINT NOT NULL,
    body     TEXT   NOT NULL,
    PRIMARY KEY (stack_id, number)
);

CREATE TABLE revisions (
    stack_id TEXT   NOT NULL,
    number   BIGINT NOT NULL,
    body     TEXT   NOT NULL,
    PRIMARY KEY (stack_id, number)
);

-- A source's body is sealed whole.
CREATE TABLE sources (
    stack_id TEXT   NOT NULL,
    number   BIGINT NOT NULL,
    body     TEXT   NOT NULL,
    PRIMARY KEY (stack_id, number)
);

CREATE TABLE events (
    stack_id TEXT   NOT NULL,
    number   BIGINT NOT NULL,
    body     TEXT   NOT NULL,
    PRIMARY KEY (stack_id, number)
);
