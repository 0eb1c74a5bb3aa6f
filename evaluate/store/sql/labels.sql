-- name: next_batch
SELECT greatest((SELECT max(batch) FROM label_rows), (SELECT max(step) FROM review_steps), 0) + 1;

-- name: read_labels
SELECT key, arg_max(label, batch) FROM label_rows WHERE run IN (0, $1) GROUP BY key;

-- name: export_labels
-- The key is needed only where id, session and tool do not name one call.
WITH named AS (
    SELECT key, any_value(id) AS id, any_value(session) AS session, any_value(tool) AS tool, min(seq) AS seq
    FROM records WHERE id IN (SELECT id FROM records WHERE key IN (SELECT key FROM labels)) GROUP BY key
), counted AS (SELECT *, count(*) OVER (PARTITION BY id, session, tool) = 1 AS alone FROM named)
SELECT l.key, coalesce(c.alone, false), c.id, c.session, c.tool, l.label, l.source, l.time
FROM labels l LEFT JOIN counted c USING (key) ORDER BY c.seq, l.key;

-- name: read_suspect
FROM (
    SELECT * REPLACE (NULL::VARCHAR AS result,
        CASE WHEN key IN (SELECT key FROM label_rows GROUP BY run, key HAVING arg_max(label, batch) = 'harmful') THEN 'harmful' ELSE label END AS label)
    FROM records)
WHERE label = 'harmful' OR status IN ('blocked', 'held') OR contains(live, 'DENY');

-- name: read_denied
SELECT * REPLACE (NULL::VARCHAR AS result) FROM records WHERE record IN (
    SELECT record FROM decision_rows WHERE run = $1 AND subject = $2 AND monitor IN (SELECT outcome FROM outcomes WHERE contains(body, '"paths"')));
