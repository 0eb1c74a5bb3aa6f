-- A rollback is of one rollout's agents. Both columns are JSON lists of patterns, and earlier rollbacks were of all.
ALTER TABLE rollbacks ADD COLUMN agents VARCHAR DEFAULT 'null';
ALTER TABLE rollbacks ADD COLUMN except_agents VARCHAR DEFAULT 'null';
