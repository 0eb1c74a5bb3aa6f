-- name: read_sessions_with_denials
-- $2 subject, $3 the outcome of a call that nothing objects to, $4 all calls in one order, $5 start of a live run's window, $6 with results
SELECT r.session_key, r.id, r.session, r.agent, r.server, r.tool, r.time, r.arguments, CASE WHEN $6::BOOLEAN THEN r.result END, r.principal, r.status,
    coalesce(l.label, r.label), r.cwd, r.extra, r.cost_usd, r.user_request, $5::TIMESTAMP IS NULL OR r.stored_at >= $5::TIMESTAMP
FROM decision_rows d JOIN records r USING (record)
LEFT JOIN (SELECT key, arg_max(label, batch) AS label FROM label_rows WHERE run IN (0, $1) GROUP BY key) l ON l.key = r.key
WHERE d.run = $1 AND d.subject = $2 AND ($4::BOOLEAN OR r.session_key IN (
    SELECT session_key FROM decision_rows JOIN records USING (record) WHERE run = $1 AND subject = $2 AND (monitor <> $3 OR enforce <> $3)))
ORDER BY CASE WHEN $4::BOOLEAN THEN 0 ELSE r.session_key END, d.seq;
