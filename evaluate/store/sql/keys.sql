-- name: read_keys
-- $1 the seq to start after, $2 pattern of common ids
-- The last column is the same for all records that find_forks could join.
SELECT seq, slot, session_key,
    CASE WHEN session IS NULL OR time IS NULL OR regexp_matches(id, $2) THEN 0 ELSE (hash(id, time, tool) >> 1)::BIGINT END
FROM records WHERE seq > $1

-- name: and_selected_keys
-- Follows read_keys. A call can have a seq that no record has, once its first record is pruned or dropped as a repeat.
UNION ALL SELECT seq, slot, 0, 0 FROM selections WHERE selection = 0 AND seq > $1;

-- name: count_key_rows
SELECT (SELECT count(*) FROM records) + (SELECT count(*) FROM selections WHERE selection = 0);

-- name: last_record
SELECT seq, record, stored_at FROM records WHERE seq > $1 ORDER BY seq DESC LIMIT 1;

-- name: count_record
SELECT count(*) FROM records WHERE seq = $1 AND record = $2 AND stored_at = $3::TIMESTAMP;

-- name: read_session_slots
SELECT slot FROM records WHERE {{near}} AND session_key IN (SELECT unnest(from_json($1, '["BIGINT"]')));

-- name: read_slots_from
SELECT slot FROM selections WHERE selection = 0 AND seq >= $1;
