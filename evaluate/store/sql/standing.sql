-- name: raise_revision
UPDATE revision SET writes = writes + 1, amendments = amendments + $1;

-- name: read_revision
SELECT writes, amendments FROM revision;

-- name: read_acceptances
SELECT id, time, who, why FROM acceptances ORDER BY time;

-- name: withdraw_acceptance
DELETE FROM acceptances WHERE id = $1;

-- name: add_acceptance
INSERT INTO acceptances VALUES ($1, $2::TIMESTAMP, $3, $4);

-- name: read_rollbacks
SELECT digest, time, reason, lifted, agents, except_agents FROM rollbacks ORDER BY time;

-- name: save_rollback
DELETE FROM rollbacks WHERE digest = $1 AND time = $2::TIMESTAMP AND agents = $3;
INSERT INTO rollbacks (digest, time, agents, except_agents, reason, lifted) VALUES ($1, $2::TIMESTAMP, $3, $4, $5, $6);

-- name: count_session_outcomes
SELECT count(*) FROM session_outcomes;

-- name: count_changed_calls
-- The calls of a live run that a later record has added to, since they were decided.
SELECT count(*) FROM (SELECT seq, record FROM decision_rows WHERE run = $1 AND subject = 0) d
JOIN (SELECT seq, record FROM selections WHERE selection = 0) s USING (seq) WHERE d.record <> s.record;

-- name: read_rollouts
SELECT body FROM rollouts ORDER BY started, name;

-- name: save_rollout
DELETE FROM rollouts WHERE name = $1 AND started = $2::TIMESTAMP;
INSERT INTO rollouts VALUES ($1, $2::TIMESTAMP, $3);
