-- The layout of a stack's records. `upgrade` rewrites those that are still in the first.
ALTER TABLE stacks ADD COLUMN layout BIGINT NOT NULL DEFAULT 1;
CREATE INDEX stacks_to_upgrade ON stacks (id) WHERE layout = 1;

-- Null where the id is in `own_ids`.
ALTER TABLE resources ADD COLUMN physical_id TEXT COLLATE "C";
CREATE INDEX resources_by_physical_id ON resources USING hash (physical_id) WHERE physical_id IS NOT NULL;

CREATE INDEX documents_of_owner ON documents (owner);
