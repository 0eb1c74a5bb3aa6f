-- name: read_position
SELECT sequence FROM positions WHERE stream = $1;

-- name: save_position
DELETE FROM positions WHERE stream = $1;
INSERT INTO positions VALUES ($1, $2);

-- name: count_replaced_decisions
SELECT count(*) - count(DISTINCT (subject, seq)) FROM decision_rows WHERE run = $1 AND {{near}};

-- name: drop_replaced_decisions
-- Of the decisions on a call, those on its current record come first, and then the latest.
DELETE FROM decision_rows WHERE run = $1 AND {{near}} AND rowid IN (
    SELECT d.position
    FROM (SELECT rowid AS position, subject, seq, record FROM decision_rows WHERE run = $1 AND {{near}}) d
    LEFT JOIN (SELECT seq, record FROM selections WHERE selection = 0 AND {{near}}) s USING (seq)
    QUALIFY row_number() OVER (PARTITION BY d.subject, d.seq ORDER BY d.record = s.record DESC, d.position DESC) > 1);

-- name: read_live_from
SELECT s.seq, r.* EXCLUDE (seq) FROM (FROM selections WHERE {{near}}) s JOIN (FROM records WHERE {{near}}) r USING (record)
WHERE s.selection = 0 AND s.seq >= $1 AND r.source = 'live' ORDER BY s.seq;

-- name: read_live_sessions
SELECT s.seq, r.* EXCLUDE (seq) FROM (FROM selections WHERE {{near}}) s JOIN (FROM records WHERE {{near}}) r USING (record)
WHERE s.selection = 0 AND r.source = 'live' AND r.session_key IN (SELECT unnest(from_json($1, '["BIGINT"]')))
ORDER BY s.seq;

-- name: list_live_sessions
SELECT DISTINCT session_key FROM records WHERE source = 'live' AND session IS NOT NULL;

-- name: read_live_window
SELECT s.seq, r.* EXCLUDE (seq) FROM selections s JOIN records r USING (record)
WHERE s.selection = 0 AND r.source = 'live'
    AND r.session_key IN (SELECT session_key FROM records WHERE source = 'live' AND stored_at >= $1::TIMESTAMP)
ORDER BY s.seq;

-- name: read_arrivals
SELECT * REPLACE (NULL::VARCHAR AS result) FROM records WHERE seq > $2 AND source = 'live' AND stored_at >= $1::TIMESTAMP;

-- name: read_unsettled
-- $1 start of the window, $2 run
WITH live AS (
    SELECT s.seq, record, r.session_key FROM selections s JOIN records r USING (record)
    WHERE s.selection = 0 AND r.source = 'live'
        AND r.session_key IN (SELECT session_key FROM records WHERE source = 'live' AND stored_at >= $1::TIMESTAMP)
), unsettled AS (
    SELECT session_key FROM live ANTI JOIN (FROM decision_rows WHERE run = $2 AND subject = 0) USING (seq, record)
)
SELECT s.seq, r.* EXCLUDE (seq) FROM selections s JOIN records r USING (record)
WHERE s.selection = 0 AND r.source = 'live' AND r.session_key IN (FROM unsettled) ORDER BY s.seq;

-- name: count_without_decisions
-- $1 the seq to start after, $2 last seq, $3 run, $4 number of subjects
SELECT count(*) FROM (SELECT seq FROM selections WHERE selection = 0 AND seq > $1 AND seq <= $2)
ANTI JOIN (SELECT seq FROM decision_rows WHERE run = $3 AND seq > $1 GROUP BY seq HAVING count(*) = $4) USING (seq);

-- name: count_undecided
-- As count_without_decisions, of the live calls since $5.
SELECT count(*) FROM (
    SELECT s.seq FROM selections s JOIN records r USING (record)
    WHERE s.selection = 0 AND s.seq > $1 AND s.seq <= $2 AND r.source = 'live' AND r.stored_at >= $5::TIMESTAMP)
ANTI JOIN (SELECT seq FROM decision_rows WHERE run = $3 AND seq > $1 GROUP BY seq HAVING count(*) = $4) USING (seq);

-- name: list_live_runs
SELECT run, spec FROM run_rows WHERE (spec ->> 'live')::BOOLEAN AND (spec ->> 'stale') IS NULL ORDER BY run DESC;

-- name: count_live_sources
SELECT count(*), min(stored_at) FROM sources WHERE path = $2 AND stored_at >= $1::TIMESTAMP;

-- name: read_live_sources
SELECT summary FROM sources WHERE rowid IN (
    SELECT rowid FROM sources WHERE path = $2 AND stored_at >= $1::TIMESTAMP ORDER BY rowid OFFSET $3)
ORDER BY rowid;

-- name: last_arrival
SELECT max(stored_at) FROM records WHERE source = 'live';

-- name: agents_heard
SELECT DISTINCT coalesce(agent, '') FROM records WHERE stored_at >= $1::TIMESTAMP AND source = 'live' ORDER BY 1;

-- name: save_spec
UPDATE run_rows SET spec = $2, revision = NULL WHERE run = $1;

-- name: has_old
-- Whether prune_runs or prune_calls may find anything from before $1.
SELECT (EXISTS (FROM records WHERE stored_at < $1::TIMESTAMP)
    OR EXISTS (FROM records WHERE source <> 'live' AND time < $1::TIMESTAMP)
    OR EXISTS (FROM run_rows WHERE created < $1::TIMESTAMP)
    OR EXISTS (FROM session_outcomes WHERE time < $1::TIMESTAMP)
    OR EXISTS (FROM sources WHERE coalesce(last_call, stored_at) < $1::TIMESTAMP))::BIGINT;

-- name: used_bytes
SELECT used_blocks * block_size FROM pragma_database_size() WHERE database_name = current_database();

-- name: oldest_tenth
SELECT epoch_us(approx_quantile(stored_at, 0.1)) + 1 FROM records;

-- name: checkpoint
CHECKPOINT;
