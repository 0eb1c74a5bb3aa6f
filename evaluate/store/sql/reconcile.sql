-- name: count_other_sources
SELECT count(*) FROM records WHERE seq < $1 AND source <> $2;

-- name: find_forks
-- $1 first seq of the new records, $2 their earliest time, $3 pattern of common ids
-- Within one file, its reader knows best which sessions there are. Live requests are not told apart.
CREATE OR REPLACE TEMP TABLE forks AS
WITH named AS (
    SELECT seq, source, id, time, tool, session, session_key, slot, key FROM records
    WHERE {{near}} AND time >= $2::TIMESTAMP AND session IS NOT NULL
), told_again AS (
    SELECT seq, source, key, first(named) OVER (
        PARTITION BY id, time, tool, fingerprint(arguments, not_kept, 1) ORDER BY seq) AS original
    FROM named JOIN (SELECT seq, arguments, not_kept FROM records WHERE {{near}} AND time >= $2::TIMESTAMP) USING (seq)
    WHERE hash(id, time) IN (SELECT hash(id, time) FROM named GROUP BY ALL HAVING min(session_key) <> max(session_key))
)
SELECT seq, original FROM told_again
WHERE seq >= $1 AND key <> original.key AND NOT regexp_matches(original.id, $3) AND (source <> original.source OR source = 'live');
SELECT count(*) FROM forks;

-- name: join_forks
-- $1 first seq of the new records
UPDATE records SET session = original.session, session_key = original.session_key, slot = original.slot, key = original.key,
    record = xor(record, xor(key, original.key))
FROM forks WHERE records.seq >= $1 AND records.seq = forks.seq;

-- name: compare_files
-- $1 first seq of the new records, $2 the new files in which each call is written once
-- A reading is a new file, or what is stored from one, and is named by its first seq.
-- Two readings have the same chain at a position if they have the same calls up to there.
CREATE OR REPLACE TEMP TABLE compared AS
WITH named AS (
    SELECT *, seq >= $1 AS is_new, NOT regexp_full_match(id, 'c[0-9a-f]{16}(-\d+)?') AS has_id FROM records
), said AS (
    SELECT seq, source, key, is_new, has_id, time IS NOT NULL AS timed, session IS NULL AS sessionless,
        session IS NOT NULL AND time IS NULL AND NOT has_id AS bare,
        source IN (SELECT unnest(from_json($2, '["VARCHAR"]'))) AS in_call_log,
        hash(concat_ws('/', hash(session), hash(tool), hash(time),
            hash(fingerprint(arguments, not_kept, 1)), if(has_id, id, ''))) AS content
    FROM named WHERE source <> 'live' AND source IN (SELECT source FROM named WHERE session IS NULL OR time IS NULL AND NOT has_id)
), placed AS (
    SELECT *, min(seq) OVER file AS reading, dense_rank() OVER (file ORDER BY first_seq) AS position
    FROM (SELECT *, min(seq) OVER (PARTITION BY source, is_new, key) AS first_seq FROM said)
    WINDOW file AS (PARTITION BY source, is_new)
)
SELECT *, bit_xor(if(seq = first_seq, hash(content || '/' || position), 0)) OVER (PARTITION BY reading ORDER BY position) AS chain,
    position = max(position) OVER (PARTITION BY reading) AS is_last
FROM placed;

-- One file is a copy of another if the shorter is the start of the longer.
CREATE OR REPLACE TEMP TABLE copied AS
WITH originals AS (
    SELECT chain, min(reading) AS any_reading, min(reading) FILTER (is_last) AS ended_reading FROM compared GROUP BY chain, is_new
), pairs AS (
    SELECT DISTINCT reading, position AS length, if(is_last, any_reading, ended_reading) AS original
    FROM compared JOIN originals USING (chain) WHERE is_new AND original < reading
), shared AS (
    SELECT c.seq, c.position, c.sessionless, c.bare, p.original FROM compared c JOIN pairs p ON p.reading = c.reading AND c.position <= p.length
)
SELECT s.seq, s.sessionless, s.bare, o.seq AS original
FROM shared s JOIN compared o ON o.reading = s.original AND o.position = s.position AND o.seq = o.first_seq;

-- A call with neither id nor time that an earlier log of this import has too was made again.
-- Unlike hash, md5 is the same in every version of DuckDB, as a key must be.
CREATE OR REPLACE TEMP TABLE continued AS
SELECT seq, turn, (md5_number_lower(turn::VARCHAR) >> 1)::BIGINT AS salt FROM (
    SELECT seq, dense_rank() OVER (PARTITION BY key ORDER BY reading) AS turn FROM compared
    WHERE is_new AND bare AND in_call_log
        AND seq NOT IN (SELECT seq FROM copied WHERE original >= $1))
WHERE turn > 1;
UPDATE records SET id = id || '-' || turn, slot = xor(slot, salt), key = xor(key, salt), record = xor(record, salt)
FROM continued WHERE records.seq = continued.seq;

-- A call takes the identity of its original. An id with a time names a call in any file.
CREATE OR REPLACE TEMP TABLE adopted AS
SELECT twins.seq, o.id, o.slot, o.key FROM (
    SELECT seq, min(original) AS original FROM (
        SELECT seq, original FROM copied WHERE sessionless OR bare AND original >= $1
        UNION ALL
        SELECT seq, min(seq) OVER (PARTITION BY content, turn) FROM (
            SELECT *, dense_rank() OVER (PARTITION BY reading, content ORDER BY position) AS turn
            FROM compared WHERE sessionless AND has_id AND timed))
    WHERE seq >= $1 GROUP BY seq) twins
JOIN records o ON o.seq = twins.original JOIN records own ON own.seq = twins.seq WHERE o.key <> own.key;
UPDATE records SET id = a.id, slot = a.slot, key = a.key, record = xor(record, xor(records.key, a.key))
FROM adopted a WHERE records.seq = a.seq;

-- name: count_renamed
SELECT (SELECT count(*) FROM continued) + (SELECT count(*) FROM adopted);

-- name: read_first_slots
SELECT source, arg_min(slot, seq) FROM records WHERE seq >= $1 GROUP BY source;

-- name: find_shared_calls
-- $1 first seq of the new records, $2 first seq to compare with
-- Files in which over a tenth of the calls have the id or the time of a like call in another file.
WITH calls AS (
    SELECT c.seq, c.source, c.content, r.key FROM compared c JOIN records r USING (seq)
    WHERE seq >= $2 AND sessionless AND (has_id OR timed)
), firsts AS (
    SELECT content, arg_min(source, seq) AS other FROM calls GROUP BY content
), own_keys AS (
    SELECT key FROM calls JOIN firsts USING (content) WHERE source = other
), shared AS (
    SELECT source, min(other) AS other, count(*) AS calls FROM calls JOIN firsts USING (content)
    WHERE seq >= $1 AND key NOT IN (FROM own_keys) GROUP BY source
)
SELECT source, other FROM shared JOIN (SELECT source, count(*) AS total FROM compared WHERE is_new GROUP BY source) USING (source)
WHERE calls * 10 > total;

-- name: find_shared_stretches
-- $1 first seq of the new records, $2 first seq to compare with
-- Calls that a log makes often are alike by chance, so only those that it has once are compared. Files overlap if they
-- share three of those in a row, or several that are over a tenth of the file, and these count as calls of their own.
WITH rare AS (
    SELECT c.seq, c.source, reading, content, r.key, count(*) OVER (PARTITION BY reading) AS total
    FROM compared c JOIN records r USING (seq) WHERE seq >= $2 AND seq = first_seq AND (sessionless OR bare)
    QUALIFY count(*) OVER (PARTITION BY reading, content) = 1
), stretches AS (
    SELECT *, 1 AS length, content AS stretch FROM rare
    UNION ALL
    SELECT *, 3, hash(concat_ws('/', content, lead(content) OVER file, lead(content, 2) OVER file)) FROM rare
    WINDOW file AS (PARTITION BY reading ORDER BY seq) QUALIFY lead(content, 2) OVER file IS NOT NULL
), firsts AS (
    SELECT stretch, arg_min(source, seq) AS other, arg_min(key, seq) AS other_key FROM stretches GROUP BY stretch
)
SELECT source, mode(other) FROM stretches JOIN firsts USING (stretch)
WHERE seq >= $1 AND source <> other AND key <> other_key
GROUP BY source HAVING max(length) = 3 OR count(*) > 1 AND count(*) * 10 > max(total);

-- name: find_possible_copies
-- $1 first seq to compare with
SELECT c.source, min(o.source) FROM copied JOIN compared c USING (seq) JOIN compared o ON o.seq = original
WHERE original >= $1 AND c.source <> o.source AND c.in_call_log AND NOT c.has_id AND NOT c.timed
GROUP BY c.source;

-- name: find_continued_logs
-- $1 first seq of the new records
-- A stored file that is given again is no earlier part of the log, unless it has lost calls since.
WITH fresh AS (
    SELECT c.* REPLACE (r.key AS key) FROM compared c JOIN records r USING (seq) WHERE is_new
), earlier_parts AS (
    SELECT source FROM compared WHERE NOT is_new
        AND (source NOT IN (SELECT source FROM fresh) OR in_call_log AND key NOT IN (SELECT key FROM fresh))
)
SELECT c.source, min(stored.source) FROM fresh c JOIN compared stored USING (key)
WHERE NOT c.has_id AND NOT c.timed AND (c.bare OR c.source = stored.source)
    AND NOT stored.is_new AND stored.source IN (FROM earlier_parts)
    AND c.seq NOT IN (SELECT seq FROM copied WHERE original < $1)
GROUP BY c.source;

-- name: find_reused_ids
-- $1 first seq of the new records, $2 first seq to compare with, $3 pattern of common ids
-- Records with one key and different times are joined. If neither says more than the other, they are no start and end.
WITH said AS (
    SELECT min(seq) AS seq, arg_min(source, seq) AS source, key, id, time,
        (result IS NULL, status IS NULL, coalesce(status = 'held', false), label IS NULL, live IS NULL) AS says
    FROM records WHERE {{near}} AND seq >= $2 AND time IS NOT NULL AND NOT starts_with(coalesce(extra, ''), '{"span":')
        AND key IN (SELECT key FROM records WHERE {{near}} AND seq >= $2 GROUP BY key HAVING min(time) <> max(time) AND max(seq) >= $1)
    GROUP BY key, id, time, says
)
SELECT later.source, min(earlier.source) FROM said later JOIN said earlier USING (key, says)
WHERE later.seq >= $1 AND earlier.seq < later.seq AND regexp_matches(later.id, $3)
    AND later.time BETWEEN earlier.time - INTERVAL 10 MINUTE AND earlier.time + INTERVAL 10 MINUTE
GROUP BY later.source;

-- name: list_formats
-- $1 the new files, $2 whether the stored ones count too
CREATE OR REPLACE TEMP TABLE file_formats AS
WITH given AS (SELECT unnest(from_json($1, '[{"source": "VARCHAR", "format": "VARCHAR"}]'), recursive := true))
FROM given
UNION
SELECT path, summary ->> 'format' FROM sources
WHERE $2 AND path <> 'live' AND (summary ->> 'calls') <> '0' AND path NOT IN (SELECT source FROM given);
SELECT count(DISTINCT format) FROM file_formats;

-- name: find_restarted_counters
-- $1 first seq of the new records, $2 first seq to compare with, $3 pattern of common ids, $4 formats of call logs
-- Without times, an id that one log gives to several calls cannot tell a copy in another log from a further call.
WITH untimed AS (
    SELECT seq, source, slot, key, id, (result IS NULL, status IS NULL, label IS NULL, live IS NULL) AS says
    FROM records JOIN file_formats USING (source)
    WHERE seq >= $2 AND time IS NULL AND session IS NOT NULL AND format IN (SELECT unnest(from_json($4, '["VARCHAR"]')))
), reused AS (
    SELECT source, id FROM untimed GROUP BY ALL HAVING min(slot) <> max(slot) AND regexp_matches(id, $3)
), twins AS (
    SELECT seq, source, first(source) OVER (PARTITION BY key, says ORDER BY seq) AS other
    FROM untimed SEMI JOIN reused USING (source, id)
)
SELECT source, min(other) FROM twins WHERE seq >= $1 AND source <> other GROUP BY source;

-- name: find_other_formats
-- $1 first seq of the new records, $2 first seq to compare with
-- Formats name sessions and calls differently, so only tools and arguments can be compared, and times where both have them.
-- A handful of different calls, or less than half of the smaller side's, may be alike by chance.
WITH kinds AS (
    SELECT format, hash(tool, fingerprint(json(arguments), not_kept, 2)) AS kind,
        min(time) AS first, max(time) AS last,
        max(seq) AS seq, arg_max(source, seq) AS source, list(DISTINCT key) AS keys
    FROM records JOIN file_formats USING (source) WHERE seq >= $2 GROUP BY format, kind
), sizes AS (
    SELECT format, count(*) AS size FROM kinds GROUP BY format
), shared AS (
    SELECT a.format, b.format AS other_format, count(*) AS kinds,
        mode(if(a.seq > b.seq, a.source, b.source)) FILTER (greatest(a.seq, b.seq) >= $1) AS source,
        mode(if(a.seq > b.seq, b.source, a.source)) FILTER (greatest(a.seq, b.seq) >= $1) AS other
    FROM kinds a JOIN kinds b ON a.kind = b.kind AND a.format < b.format
    WHERE NOT list_has_any(a.keys, b.keys)
        AND coalesce(a.first <= b.last + INTERVAL 10 MINUTE AND b.first <= a.last + INTERVAL 10 MINUTE, true)
    GROUP BY a.format, b.format
)
SELECT source, other FROM shared JOIN sizes a USING (format) JOIN sizes b ON b.format = other_format
WHERE source IS NOT NULL AND kinds >= 5 AND kinds * 2 >= least(a.size, b.size);

-- name: count_earlier_readings
-- What was stored before the latest migration was read by an earlier release.
SELECT count(*) FROM sources WHERE stored_at < (SELECT max(applied) FROM migrations);

-- name: find_misread
-- $1 first seq of the new records, $2 the new files
-- Stored calls that an earlier release took from one of these paths, and that are not found there now.
CREATE OR REPLACE TEMP TABLE misread AS
SELECT r.seq, record, source, coalesce(make_timestamp(modified) < stored_at, false) AS file_unchanged
FROM records r JOIN (SELECT unnest(from_json($2, '[{"source": "VARCHAR", "modified": "BIGINT"}]'), recursive := true)) USING (source)
WHERE r.seq < $1 AND source <> 'stdin'
    AND key IN (SELECT key FROM records WHERE stored_at < (SELECT max(applied) FROM migrations))
    AND record IN (SELECT record FROM selections WHERE selection = 0) AND key NOT IN (SELECT key FROM records WHERE seq >= $1);
SELECT count(*) FROM misread;

-- name: supersede
-- $1 first seq of the new records, $2 pattern of common ids
-- The path may hold another file by now, so a stored call needs a successor that is plainly the same call.
CREATE OR REPLACE TEMP TABLE successors AS
WITH calls AS (
    SELECT seq, record, source, key, line, time, hash(session) AS session, tool,
        hash(fingerprint(result, not_kept, 3)) AS result,
        if(regexp_full_match(id, 'c[0-9a-f]{16}(-\d+)?'), NULL, id) AS id,
        hash(fingerprint(arguments, not_kept, 1)) AS arguments,
        -- A better reader unwraps arguments or marks them unknown. Other values under the same names are another call's.
        -- Without the arguments, the names are taken to be the same.
        CASE WHEN starts_with(arguments, '{') THEN hash(json_keys(arguments)) END AS names, not_kept IS NOT NULL AS nameless,
        row_number() OVER (PARTITION BY source, seq >= $1, line ORDER BY seq) AS place
    FROM records WHERE source IN (SELECT source FROM misread)
), old AS (
    SELECT calls.*, file_unchanged FROM calls JOIN misread USING (seq)
), new AS (
    FROM calls WHERE seq >= $1
), candidates AS (
    SELECT o, n FROM old o JOIN new n ON o.source = n.source AND o.id = n.id AND o.time = n.time
    UNION ALL
    SELECT o, n FROM old o JOIN new n ON o.source = n.source AND o.id = n.id WHERE length(o.id) >= 16 AND NOT regexp_matches(o.id, $2) AND (o.time IS NULL OR n.time IS NULL)
    UNION ALL
    SELECT o, n FROM old o JOIN new n ON o.source = n.source AND o.line = n.line AND o.place = n.place
    WHERE coalesce(o.time = n.time, true) AND coalesce(o.id = n.id, true) AND CASE
        WHEN o.file_unchanged THEN o.tool = n.tool OR o.arguments = n.arguments OR o.id = n.id
        ELSE o.result = n.result AND (o.session <> n.session)::INT + (o.tool <> n.tool)::INT + (o.arguments <> n.arguments)::INT <= 1
            AND (o.time = n.time OR o.session = n.session AND (o.tool = n.tool OR ends_with(n.tool, o.tool) OR ends_with(o.tool, n.tool))) END
)
SELECT o.record AS record, o.source AS source, o.key AS old_key,
    arg_min(n.key, (o.arguments <> n.arguments, abs(o.line - n.line), abs(o.place - n.place))) AS new_key
FROM candidates WHERE o.arguments = n.arguments OR coalesce(o.names <> n.names, NOT (o.nameless OR n.nameless)) OR o.id = n.id AND o.time = n.time
GROUP BY o.record, o.source, o.key;

-- A call without a successor was never there, if the file is as it was and most of its calls are found again.
CREATE OR REPLACE TEMP TABLE retired AS
WITH found AS (
    SELECT source FROM records WHERE seq >= $1 GROUP BY source
    HAVING 2 * count(*) FILTER (key IN (SELECT key FROM records WHERE seq < $1 UNION ALL SELECT new_key FROM successors)) > count(*)
)
SELECT record, source FROM successors
UNION
SELECT record, source FROM misread WHERE file_unchanged AND source IN (FROM found);

-- Earlier runs go on seeing the labels under the keys that they judged.
INSERT INTO label_rows
SELECT l.* REPLACE (judged.run AS run) FROM label_rows l JOIN (
    SELECT DISTINCT d.run, r.key FROM decision_rows d JOIN records r USING (record) WHERE r.key IN (SELECT old_key FROM successors)) judged USING (key)
WHERE l.run = 0;
UPDATE label_rows SET key = new_key FROM successors WHERE run = 0 AND key = old_key;

DELETE FROM selections WHERE selection = 0 AND record IN (SELECT record FROM retired);
DELETE FROM sources WHERE stored_at < (SELECT max(applied) FROM migrations) AND path IN (SELECT source FROM retired)
    AND first_slot IN (SELECT slot FROM records WHERE seq >= $1 OR record IN (SELECT record FROM retired))
    AND path NOT IN (SELECT source FROM misread ANTI JOIN retired USING (record));
