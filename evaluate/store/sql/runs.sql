-- name: next_run
SELECT greatest((SELECT max(run) FROM run_rows), (SELECT max(selection) FROM selections), 0) + 1;

-- name: add_run
INSERT INTO run_rows (run, id, created, spec) VALUES ($1, $2, $3::TIMESTAMP, $4);

-- name: find_run
SELECT run, spec FROM run_rows WHERE $1 = '' OR starts_with(id, $1) OR ends_with(id, '-' || $1) ORDER BY run DESC LIMIT 2;

-- name: latest_policy_run
SELECT id FROM run_rows WHERE (spec ->> 'mirror') IS NULL ORDER BY run DESC LIMIT 1;

-- name: list_runs
SELECT run, spec, CASE WHEN revision = revision_of(spec) THEN verdict END, (report ->> '$.traffic.calls')::BIGINT
FROM run_rows ORDER BY run DESC;

-- name: runs_with_detectors
-- One run for each set of policies that may have detectors of their own.
SELECT run, spec FROM run_rows WHERE contains(spec::VARCHAR, 'detectors')
QUALIFY row_number() OVER (PARTITION BY (spec -> '$.subjects')::VARCHAR ORDER BY run) = 1;

-- name: read_report
SELECT report FROM run_rows WHERE run = $1 AND revision = $2;

-- name: save_report
UPDATE run_rows SET verdict = $2, report = $3, revision = $4 WHERE run = $1;

-- name: drop_decisions
DELETE FROM decision_rows WHERE run = $1;

-- name: drop_repeated_outcomes
DELETE FROM outcomes WHERE rowid NOT IN (SELECT min(rowid) FROM outcomes GROUP BY outcome);

-- name: read_decisions
SELECT d.subject, r.key, r.id, r.session, r.tool, r.agent, r.time, r.status, r.label,
    d.monitor, d.enforce, d.nanos, d.wait_nanos, d.monitor_cost, d.enforce_cost
FROM decision_rows d JOIN records r USING (record) WHERE d.run = $1 ORDER BY d.seq, d.subject;

-- name: prune_runs
-- $1 cut-off time, $2 number of latest runs to keep whatever their age
CREATE OR REPLACE TEMP TABLE pruned AS
SELECT run FROM run_rows WHERE created < $1::TIMESTAMP AND run NOT IN (SELECT run FROM run_rows ORDER BY run DESC LIMIT $2)
    AND run NOT IN (SELECT run FROM run_rows WHERE (spec ->> 'live')::BOOLEAN AND (spec ->> 'stale') IS NULL);
DELETE FROM decision_rows WHERE run IN (FROM pruned);
DELETE FROM label_rows WHERE run IN (FROM pruned);
DELETE FROM sample_rows WHERE run IN (FROM pruned);
DELETE FROM review_steps WHERE run IN (FROM pruned);
DELETE FROM subjects WHERE run IN (FROM pruned);
DELETE FROM run_rows WHERE run IN (FROM pruned);
SELECT count(*) FROM pruned;

-- name: prune_calls
-- Sessions go whole, since half a session would replay with the wrong budget.
CREATE OR REPLACE TEMP TABLE pruned AS
SELECT record FROM selections WHERE selection = 0 AND record IN (SELECT record FROM records WHERE session_key IN (
    SELECT session_key FROM records GROUP BY session_key HAVING max(CASE WHEN $2 OR source = 'live' THEN stored_at ELSE coalesce(time, stored_at) END) < $1::TIMESTAMP));
-- A live run never ends, so its old decisions go with their calls.
DELETE FROM decision_rows WHERE run IN (SELECT run FROM run_rows WHERE (spec ->> 'live')::BOOLEAN) AND record IN (FROM pruned);
DELETE FROM session_outcomes WHERE time < $1::TIMESTAMP AND session_key NOT IN (SELECT session_key FROM records);
DELETE FROM selections WHERE record IN (FROM pruned) OR (selection <> 0 AND record IN (SELECT record FROM records WHERE stored_at < $1::TIMESTAMP));
DELETE FROM sources WHERE coalesce(last_call, stored_at) < $1::TIMESTAMP;
DELETE FROM records r WHERE NOT EXISTS (FROM selections s WHERE s.record = r.record)
    AND NOT EXISTS (FROM decision_rows d WHERE d.subject = 0 AND d.record = r.record);
DELETE FROM outcomes WHERE outcome NOT IN (SELECT monitor FROM decision_rows UNION SELECT enforce FROM decision_rows);
SELECT count(*) FROM pruned;
