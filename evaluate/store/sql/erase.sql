-- name: find_erased
-- $1 names of sessions, $2 of principals
-- A session goes whole, since half a session would replay with the wrong budget. An earlier record of a call may name
-- no session or another one, and is found by its slot.
CREATE OR REPLACE TEMP TABLE erased AS
WITH sessions AS (
    SELECT session_key FROM records
    WHERE session IN (SELECT unnest(from_json($1, '["VARCHAR"]'))) OR principal IN (SELECT unnest(from_json($2, '["VARCHAR"]')))
)
SELECT record, slot, key, session_key, source FROM records
WHERE slot IN (SELECT slot FROM records WHERE session_key IN (FROM sessions));

-- name: read_erased_sessions
SELECT DISTINCT session_key FROM erased;

-- name: count_erased_calls
SELECT count(DISTINCT key) FROM erased;

-- name: find_erased_files
-- A file of which no call is left goes too, since a transcript is named after its session.
CREATE OR REPLACE TEMP TABLE erased_files AS
SELECT DISTINCT source AS path FROM erased
WHERE source <> 'live' AND source NOT IN (SELECT source FROM records ANTI JOIN erased USING (record));
SELECT DISTINCT summary ->> 'name' FROM sources WHERE path IN (FROM erased_files);

-- name: read_erased_runs
-- Each run that judged erased calls, and how many. Every live run is among them, since its streams are made anew.
SELECT run, spec, coalesce(calls, 0) FROM run_rows LEFT JOIN (
    SELECT run, count(*) AS calls FROM decision_rows WHERE subject = 0 AND record IN (SELECT record FROM erased) GROUP BY run) USING (run)
WHERE calls > 0 OR (spec ->> 'live')::BOOLEAN;

-- name: reset_erased_run
UPDATE run_rows SET spec = $2, report = NULL, revision = NULL
WHERE run = $1;

-- name: delete_erased
-- $1 keys of sessions
DELETE FROM session_outcomes WHERE session_key IN (SELECT unnest(from_json($1, '["BIGINT"]')));
DELETE FROM decision_rows WHERE record IN (SELECT record FROM erased);
DELETE FROM selections WHERE record IN (SELECT record FROM erased);
DELETE FROM label_rows WHERE key IN (SELECT key FROM erased);
DELETE FROM sample_rows WHERE key IN (SELECT key FROM erased);
DELETE FROM records WHERE record IN (SELECT record FROM erased);
-- What was rejected, dropped or doubted in a file may be anybody's calls, and goes on counting against go.
DELETE FROM sources WHERE path IN (FROM erased_files)
    AND (summary ->> 'rejected') = '0' AND (summary ->> 'dropped') IS NULL AND (summary ->> 'doubts') IS NULL;
UPDATE sources SET path = '(erased)', summary = json_merge_patch(summary, '{"name": "(erased)", "rejects": null, "note": null}')
WHERE path IN (FROM erased_files);
DELETE FROM outcomes WHERE outcome NOT IN (SELECT monitor FROM decision_rows UNION SELECT enforce FROM decision_rows);
