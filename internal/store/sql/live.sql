-- name: read_position
SELECT sequence FROM positions WHERE stream = $1;

-- name: save_position
DELETE FROM positions WHERE stream = $1;
INSERT INTO positions VALUES ($1, $2);

-- name: drop_repeated_decisions
-- Workers recognise a sender's recent retries; this catches one that came much later. $2 is the least new seq.
DELETE FROM decision_rows WHERE run = $1 AND seq IN (
    SELECT seq FROM decision_rows WHERE run = $1 AND subject = 0 AND record IN (SELECT record FROM decision_rows WHERE run = $1 AND subject = 0 AND seq >= $2)
    QUALIFY row_number() OVER (PARTITION BY record ORDER BY seq) > 1);

-- name: read_live
SELECT s.seq, r.* EXCLUDE (seq) FROM selections s JOIN records r USING (record)
WHERE s.selection = 0 AND r.source = $2 AND r.session_key IN (SELECT session_key FROM records WHERE source = $2 AND stored_at >= $1::TIMESTAMP)
ORDER BY s.seq;

-- name: read_live_sources
SELECT summary FROM sources WHERE path = $2 AND stored_at >= $1::TIMESTAMP ORDER BY rowid;

-- name: last_arrival
SELECT epoch_us(max(stored_at)) FROM records WHERE source = $1;

-- name: save_spec
UPDATE run_rows SET spec = $2, labels_seen = NULL WHERE run = $1;

-- name: used_bytes
SELECT used_blocks * block_size FROM pragma_database_size() WHERE database_name = current_database();

-- name: oldest_tenth
SELECT epoch_us(approx_quantile(stored_at, 0.1)) + 1 FROM records;

-- name: checkpoint
CHECKPOINT;
