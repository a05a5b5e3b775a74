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
