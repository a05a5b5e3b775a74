-- `standing` is `settled`, `unfinished` or `deleted`. A deleted stack's `name` is `/` and its id.
ALTER TABLE stacks ADD COLUMN project_id TEXT NOT NULL DEFAULT '';
ALTER TABLE stacks ADD COLUMN standing   TEXT NOT NULL DEFAULT 'settled';

UPDATE stacks SET project_id = json_extract(body, '$.project_id');
UPDATE stacks SET standing = 'unfinished' WHERE json_extract(body, '$.status') LIKE '%IN_PROGRESS';

CREATE INDEX stacks_by_project ON stacks (project_id, name);
CREATE INDEX stacks_by_standing ON stacks (standing, project_id);

-- The resources whose physical id is their own uuid, such as nested stacks and configs.
CREATE TABLE own_ids (
    stack_id TEXT   NOT NULL,
    number   BIGINT NOT NULL,
    body     TEXT   NOT NULL,
    PRIMARY KEY (stack_id, number)
);

CREATE INDEX own_ids_by_id ON own_ids (body);

INSERT INTO own_ids
SELECT stack_id, number, json_extract(body, '$.uuid') FROM resources
WHERE json_extract(body, '$.uuid') = json_extract(body, '$.physical_id');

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
