-- The tables of records are those of SQLite's format 4. Each `body` is a record as JSON, with its
-- secrets sealed. Other columns only find rows, and sort by bytes whatever the database's locale.

CREATE TABLE stacks (
    id         TEXT COLLATE "C" PRIMARY KEY,
    cloud      TEXT COLLATE "C" NOT NULL,
    region     TEXT COLLATE "C" NOT NULL,
    project    TEXT COLLATE "C" NOT NULL,
    name       TEXT COLLATE "C" NOT NULL,
    project_id TEXT COLLATE "C" NOT NULL,
    standing   TEXT COLLATE "C" NOT NULL,
    body       TEXT NOT NULL,
    UNIQUE (cloud, region, project, name)
);

CREATE INDEX stacks_by_project ON stacks (project_id, name);
CREATE INDEX stacks_by_standing ON stacks (standing, project_id);

-- A row with a negative number is a value that others link to. See `sharing.rs`.
CREATE TABLE resources (
    stack_id TEXT COLLATE "C" NOT NULL,
    number   BIGINT NOT NULL,
    body     TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (stack_id, number)
);

CREATE TABLE revisions (LIKE resources INCLUDING ALL);
CREATE TABLE sources   (LIKE resources INCLUDING ALL);
CREATE TABLE events    (LIKE resources INCLUDING ALL);
CREATE TABLE own_ids   (LIKE resources INCLUDING ALL);

CREATE INDEX own_ids_by_id ON own_ids (body);

-- Ciphertext does not compress.
ALTER TABLE sources ALTER body SET STORAGE EXTERNAL;

CREATE TABLE mail (
    position BIGINT GENERATED ALWAYS AS IDENTITY,
    stack_id TEXT COLLATE "C" NOT NULL,
    number   BIGINT NOT NULL,
    key      TEXT COLLATE "C" NOT NULL UNIQUE,
    kind     TEXT NOT NULL,
    board    TEXT,
    body     TEXT NOT NULL,
    PRIMARY KEY (stack_id, number)
);

-- A board's name holds a user's text, which may be too long for a B-tree.
CREATE INDEX mail_by_board ON mail USING hash (board);

CREATE TABLE signals (
    key    TEXT COLLATE "C" NOT NULL REFERENCES mail (key) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    bytes  BIGINT NOT NULL,
    body   TEXT,
    PRIMARY KEY (key, number)
);

CREATE FUNCTION forget_signals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM signals WHERE key = OLD.key;
    RETURN NEW;
END $$;

CREATE TRIGGER signals_go_with_their_key BEFORE UPDATE OF key ON mail
    FOR EACH ROW WHEN (OLD.key <> NEW.key) EXECUTE FUNCTION forget_signals();

CREATE TABLE documents (
    kind  TEXT COLLATE "C" NOT NULL,
    id    TEXT COLLATE "C" NOT NULL,
    owner TEXT COLLATE "C" NOT NULL,
    body  TEXT NOT NULL,
    PRIMARY KEY (kind, id)
);

CREATE INDEX documents_by_owner ON documents (kind, owner);

-- One row at a time: a stack that is newer than the statistics looks small, and a join would then
-- read the whole of it for every batch.
CREATE FUNCTION remove_resource(stack TEXT, resource BIGINT) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM resources WHERE stack_id = stack COLLATE "C" AND number = resource;
    DELETE FROM own_ids   WHERE stack_id = stack COLLATE "C" AND number = resource;
    DELETE FROM mail      WHERE stack_id = stack COLLATE "C" AND number = resource;
END $$;

-- A process that may hold leases. `keys` has the ids of its encryption keys, the sealing one first.
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    process    TEXT NOT NULL,
    keys       TEXT NOT NULL,
    expires_at TIMESTAMPTZ NOT NULL,
    lifetime   INTERVAL NOT NULL
);

-- No one could renew while the server was down, so all get one lifetime from its start.
CREATE FUNCTION has_expired(session sessions) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT greatest(session.expires_at, pg_postmaster_start_time() + session.lifetime) < now()
$$;

-- `epoch` grows within a session. `commits` is the number of the last batch that was committed.
CREATE TABLE leases (
    cloud   TEXT COLLATE "C" NOT NULL,
    region  TEXT COLLATE "C" NOT NULL,
    project TEXT COLLATE "C" NOT NULL,
    name    TEXT COLLATE "C" NOT NULL,
    session TEXT   NOT NULL REFERENCES sessions ON DELETE CASCADE,
    epoch   BIGINT NOT NULL,
    holder  TEXT   NOT NULL,
    commits BIGINT NOT NULL DEFAULT 0,
    inbox   TEXT[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (cloud, region, project, name),
    UNIQUE (session, epoch)
) WITH (fillfactor = 50);

CREATE VIEW live_leases AS
    SELECT leases.* FROM leases JOIN sessions ON id = session WHERE NOT has_expired(sessions);

-- Gives who holds the stack instead, or null. `held` has the epochs that the taker still uses.
-- An expired session goes whole, so that its renewal and the take-over cannot both succeed.
CREATE FUNCTION take_lease(wanted leases, held BIGINT[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    present leases;
BEGIN
    LOOP
        INSERT INTO leases SELECT wanted.* ON CONFLICT DO NOTHING;
        IF FOUND THEN
            RETURN NULL;
        END IF;
        SELECT * INTO present FROM leases WHERE (cloud, region, project, name)
            = (wanted.cloud, wanted.region, wanted.project, wanted.name);
        CONTINUE WHEN NOT FOUND;
        IF present.session <> wanted.session THEN
            DELETE FROM sessions WHERE id = present.session AND has_expired(sessions);
            IF EXISTS (SELECT FROM sessions WHERE id = present.session) THEN
                RETURN present.holder;
            END IF;
        ELSIF present.epoch = wanted.epoch THEN
            RETURN NULL;
        ELSIF present.epoch > wanted.epoch OR present.epoch = ANY (held) THEN
            RETURN present.holder;
        ELSE
            DELETE FROM leases WHERE session = present.session AND epoch = present.epoch;
        END IF;
    END LOOP;
END $$;

-- The first step of every commit. The row's lock makes a take-over wait until the commit has ended.
CREATE FUNCTION pass_fence(own_session TEXT, own_epoch BIGINT, batch BIGINT) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE leases SET commits = batch
        WHERE session = own_session AND epoch = own_epoch AND commits < batch;
    IF FOUND THEN
        RETURN;
    ELSIF EXISTS (SELECT FROM leases WHERE session = own_session AND epoch = own_epoch) THEN
        RAISE 'the batch is committed already' USING ERRCODE = 'CL001';
    END IF;
    RAISE 'the lease ran out, and another process may have taken over' USING ERRCODE = 'CL002';
END $$;
