-- name: interrupt_run
-- The report is made again when it is next asked for.
UPDATE run_rows SET spec = $2, labels_seen = NULL, verdict = CASE verdict WHEN 'go' THEN 'inconclusive' ELSE verdict END
WHERE run = $1;
