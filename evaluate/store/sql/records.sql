-- name: last_seq
-- $1 a seq that it is known to have reached. The answer is 0 if all from there on has been pruned.
SELECT greatest((SELECT max(seq) FROM records WHERE seq >= $1), (SELECT max(seq) FROM selections WHERE seq >= $1), 0);

-- name: select_live
-- Repeats are selected too: one may undo what a record just before it has changed.
INSERT INTO selections SELECT 0, seq, record, slot FROM records WHERE seq >= $1;

-- name: select_new
-- $1 first seq of the new records, $2 selection
INSERT INTO selections
SELECT $2, seq, record, slot FROM (FROM records WHERE seq >= $1) ANTI JOIN (FROM selections WHERE selection = $2) USING (record);

-- name: count_repeats
SELECT count(*) - count(DISTINCT record) FROM records WHERE {{near}} AND record IN (SELECT record FROM records WHERE seq >= $1);

-- name: count_overlap
SELECT count(*) - count(DISTINCT slot) FROM records WHERE seq >= $1;

-- name: adopt_repeats
-- A record that a file brought first is still a live call, of the time when serve took it.
UPDATE records SET source = arrived.source, line = arrived.line, stored_at = arrived.stored_at
FROM (SELECT DISTINCT ON (record) record, source, line, stored_at FROM records WHERE seq >= $1 AND source = 'live') arrived
WHERE {{near}} AND records.record = arrived.record AND records.source <> 'live';

-- name: has_not_kept
SELECT (EXISTS (FROM records WHERE {{near}} AND not_kept IS NOT NULL))::BIGINT;

-- name: fill_in_payloads
UPDATE records SET arguments = whole.arguments, result = whole.result, extra = whole.extra, user_request = whole.user_request, not_kept = NULL
FROM (SELECT DISTINCT ON (record) record, arguments, result, extra, user_request FROM records WHERE seq >= $1 AND not_kept IS NULL) whole
WHERE {{near}} AND records.record = whole.record AND records.not_kept IS NOT NULL;

-- name: drop_repeats
DELETE FROM records WHERE seq >= $1 AND seq IN (
    SELECT later.seq FROM records later JOIN (FROM records WHERE {{near}}) earlier ON later.record = earlier.record AND earlier.seq < later.seq
    WHERE later.seq >= $1);

-- name: find_clashes
-- $1 selection, $2 first seq of the new records
CREATE OR REPLACE TEMP TABLE clashes AS
SELECT slot, (row_number() OVER () - 1) // 5000 AS page FROM (
    SELECT slot FROM selections
    WHERE selection = $1 AND {{near}} AND slot IN (SELECT slot FROM selections WHERE selection = $1 AND seq >= $2)
    GROUP BY slot HAVING count(*) > 1);
SELECT count(DISTINCT page) FROM clashes;

-- name: read_clashes
SELECT s.seq, r.* EXCLUDE (seq) FROM (FROM selections WHERE {{near}}) s JOIN (FROM records WHERE {{near}}) r USING (record)
WHERE s.selection = $1 AND s.slot IN (SELECT slot FROM clashes WHERE page = $2) ORDER BY s.slot, s.seq;

-- name: unselect_clashes
DELETE FROM selections WHERE selection = $1 AND {{near}} AND slot IN (SELECT slot FROM clashes WHERE page = $2);

-- name: count_selected
SELECT count(*) FROM selections WHERE selection = $1;

-- name: unselect
DELETE FROM selections WHERE selection = $1;

-- name: read_selected
-- $2 and $3 are a period, or NULL: sessions with a call in it are read whole.
SELECT s.seq, r.* EXCLUDE (seq) REPLACE (%s AS result) FROM selections s JOIN records r USING (record)
WHERE s.selection = $1 AND (($2::TIMESTAMP IS NULL AND $3::TIMESTAMP IS NULL) OR r.session_key IN (
    SELECT session_key FROM records
    WHERE time IS NULL OR (time >= coalesce($2::TIMESTAMP, '-infinity') AND time < coalesce($3::TIMESTAMP, 'infinity'))))
ORDER BY s.seq;

-- name: read_decided_sessions
-- $1 run, $2 all sessions, $3 else these
SELECT d.seq, r.* EXCLUDE (seq) FROM decision_rows d JOIN records r USING (record)
WHERE d.run = $1 AND d.subject = 0 AND ($2::BOOLEAN OR r.session_key IN (SELECT unnest(from_json($3, '["BIGINT"]'))))
ORDER BY d.seq;

-- name: read_own_seqs
-- NULL stands for a call whose record was merged or stored earlier, and so lies out of order.
SELECT r.seq FROM selections s LEFT JOIN records r ON r.seq = s.seq AND r.record = s.record WHERE s.selection = $1;

-- name: selects_every_record
-- Equal sums spare the usual folder the join of read_own_seqs.
SELECT (SELECT [count(*), sum(hash(seq, record))] FROM selections WHERE selection = $1)
    IS NOT DISTINCT FROM (SELECT [count(*), sum(hash(seq, record))] FROM records);

-- name: scan_records
-- No policy reads where a call came from.
SELECT * REPLACE (%s AS result, NULL::VARCHAR AS source, NULL::BIGINT AS line, NULL::TIMESTAMP AS stored_at)
FROM records WHERE seq >= $1;

-- name: locate_records
SELECT seq FROM records WHERE record IN (SELECT unnest(from_json($1, '["BIGINT"]')));

-- name: read_records
-- Given as a list of numbers, the rows are found without reading every call's arguments.
SELECT * FROM records WHERE seq IN (%s);

-- name: forget_sources
-- An earlier reading of a file is replaced only if this one has its first call, and no fewer: a rotated or cut log mends nothing.
-- One that gave no call is known again by its number of records or, if it was refused as a whole, by its name.
DELETE FROM sources USING (
    SELECT unnest(from_json($2, '[{"path": "VARCHAR", "calls": "BIGINT", "rejected": "BIGINT", "dropped": "BIGINT"}]'), recursive := true)) again
WHERE sources.path = again.path AND again.calls >= (summary ->> 'calls')::BIGINT AND CASE
    WHEN first_slot <> 0 THEN first_slot IN (SELECT slot FROM records WHERE seq >= $1)
    WHEN again.dropped < coalesce((summary ->> 'dropped')::BIGINT, 0) THEN false
    ELSE (summary ->> 'rejected')::BIGINT IN (0, again.calls + again.rejected) OR (summary ->> 'rejected') = '1' AND sources.path <> 'stdin' END;

-- name: read_sources
SELECT summary FROM sources WHERE $1::TIMESTAMP IS NULL OR coalesce(last_call, stored_at) >= $1::TIMESTAMP ORDER BY rowid;

-- name: has_payloads
SELECT (EXISTS (FROM records WHERE arguments IS NOT NULL OR result IS NOT NULL OR user_request IS NOT NULL
    OR contains(extra, '"user_request":"')
    OR not_kept IS NULL AND contains(extra, '"policy_query":{')))::BIGINT;

-- name: forget_files
DELETE FROM selections WHERE selection = (SELECT selection FROM last_files);
DELETE FROM last_files;

-- name: remember_files
INSERT INTO last_files VALUES ($1, $2, $3);

-- name: recall_files
SELECT selection, memo FROM last_files f WHERE calls = (SELECT count(*) FROM selections WHERE selection = f.selection);
