-- name: next_batch
SELECT coalesce(max(batch), 0) + 1 FROM label_rows;

-- name: labels_mark
-- Changes whenever a label that the run can see is added or undone.
SELECT (coalesce(bit_xor(hash(batch, key, label)), 0) >> 1)::BIGINT FROM label_rows WHERE run IN (0, $1);
