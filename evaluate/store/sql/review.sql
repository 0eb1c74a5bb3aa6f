-- name: add_step
INSERT INTO review_steps VALUES ($1, $2, $3, $4::TIMESTAMP, $5);

-- name: read_steps
-- $1 run, $2 the most steps, $3 and $4 a number and a source that they must have, unless 0 and empty.
-- A step that is undone, or whose calls are erased, has no calls left.
WITH own AS (FROM review_steps WHERE run = $1 AND $3 IN (0, step) AND $4 IN ('', source)), counted AS (
    SELECT batch AS step, CASE WHEN min(label) = max(label) THEN min(label) END AS label, count(*) AS calls, min(key) AS key
    FROM label_rows WHERE run = 0 AND batch IN (SELECT step FROM own WHERE NOT is_draw) GROUP BY batch
    UNION ALL
    SELECT sample, NULL, count(*), min(key) FROM sample_rows WHERE run = $1 AND drawn GROUP BY sample
)
SELECT step, is_draw, time, source, label, calls, key FROM own JOIN counted USING (step) ORDER BY step DESC LIMIT $2;

-- name: undo_step
DELETE FROM label_rows WHERE run = 0 AND batch = $1;

-- name: cancel_draw
DELETE FROM sample_rows WHERE sample = $1;

-- name: read_samples
-- A draw that was cancelled gives one row, without a key.
SELECT step, key, drawn FROM review_steps s LEFT JOIN sample_rows ON sample = step WHERE s.run = $1 AND is_draw ORDER BY step;

-- name: search_calls
-- $1 run, $2 a word in lower case. An escape may hide a letter of it, and a payload that is not stored may be at hand.
SELECT * REPLACE (NULL::VARCHAR AS result) FROM records
WHERE (contains(lower(arguments), $2) OR contains(lower(id), $2) OR contains(arguments, '\u') OR not_kept IS NOT NULL)
    AND record IN (SELECT record FROM decision_rows WHERE run = $1 AND subject = 0);

-- name: find_tagged_sessions
-- $1 a tag, as mask.Tag makes it
SELECT session FROM (SELECT DISTINCT session FROM records) WHERE '~' || sha256(session)[:8] = $1;
