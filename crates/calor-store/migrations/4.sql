-- Each `body` is a record as JSON, with its secrets sealed. Other columns only find rows.

-- `standing` is `settled`, `unfinished` or `deleted`. A deleted stack's `name` is `/` and its id.
CREATE TABLE stacks (
    id      TEXT PRIMARY KEY,
    cloud   TEXT NOT NULL,
    region  TEXT NOT NULL,
    project TEXT NOT NULL,
    name    TEXT NOT NULL,
    body    TEXT NOT NULL,
    project_id TEXT NOT NULL DEFAULT '',
    standing   TEXT NOT NULL DEFAULT 'settled',
    UNIQUE (cloud, region, project, name)
);

CREATE INDEX stacks_by_project ON stacks (project_id, name);
CREATE INDEX stacks_by_standing ON stacks (standing, project_id);

-- A row with a negative number is a value that others link to. See `sharing.rs`.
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

-- What guests read. `key` is the hash of a token, and `position` keeps the order of arrival.
CREATE TABLE mail (
    position INTEGER PRIMARY KEY,
    stack_id TEXT   NOT NULL,
    number   BIGINT NOT NULL,
    key      TEXT   NOT NULL UNIQUE,
    kind     TEXT   NOT NULL,
    board    TEXT,
    body     TEXT   NOT NULL,
    UNIQUE (stack_id, number)
);

CREATE INDEX mail_by_board ON mail (board, kind);

-- What guests sent. A body is sealed whole, or null once discarded. `bytes` is a running total.
CREATE TABLE signals (
    key    TEXT   NOT NULL,
    number BIGINT NOT NULL,
    bytes  BIGINT NOT NULL,
    body   TEXT,
    PRIMARY KEY (key, number)
);

-- The latest changes to mail, a line for each topic, for other processes to hear of.
CREATE TABLE rings (
    number INTEGER PRIMARY KEY,
    ringer BIGINT NOT NULL,
    topics TEXT   NOT NULL
);

CREATE TRIGGER mail_goes_with_its_stack AFTER DELETE ON stacks BEGIN
    DELETE FROM mail WHERE stack_id = OLD.id;
END;

CREATE TRIGGER mail_goes_with_its_resource AFTER DELETE ON resources BEGIN
    DELETE FROM mail WHERE stack_id = OLD.stack_id AND number = OLD.number;
END;

CREATE TRIGGER signals_go_with_their_mail AFTER DELETE ON mail BEGIN
    DELETE FROM signals WHERE key = OLD.key;
END;

CREATE TRIGGER signals_go_with_their_key AFTER UPDATE OF key ON mail WHEN OLD.key <> NEW.key BEGIN
    DELETE FROM signals WHERE key = OLD.key;
END;

-- The resources whose physical id is their own uuid, such as nested stacks and configs.
CREATE TABLE own_ids (
    stack_id TEXT   NOT NULL,
    number   BIGINT NOT NULL,
    body     TEXT   NOT NULL,
    PRIMARY KEY (stack_id, number)
);

CREATE INDEX own_ids_by_id ON own_ids (body);

CREATE TRIGGER an_own_id_goes_with_its_resource AFTER DELETE ON resources BEGIN
    DELETE FROM own_ids WHERE stack_id = OLD.stack_id AND number = OLD.number;
END;

-- What a service keeps beside its stacks. A body is a value as JSON, with its secrets sealed.
CREATE TABLE documents (
    kind  TEXT NOT NULL,
    id    TEXT NOT NULL,
    owner TEXT NOT NULL,
    body  TEXT NOT NULL,
    PRIMARY KEY (kind, id)
);

CREATE INDEX documents_by_owner ON documents (kind, owner);
