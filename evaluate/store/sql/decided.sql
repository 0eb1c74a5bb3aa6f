-- name: read_outcomes
-- $1 run, $2 and $3 first and last seq
SELECT outcome, body FROM outcomes WHERE outcome IN (SELECT unnest([monitor, enforce]) FROM (
    SELECT DISTINCT monitor, enforce FROM decision_rows WHERE run = $1 AND seq BETWEEN $2 AND $3));

-- name: read_decided_calls
-- A template. $1 run, $2 start of the window. To read only Some calls: $3 their seqs, $4 and $5 the first and last of
-- those, $6 and $7 the first and last seq of the records to look among.
{{define "near"}}{{if .Some}} AND seq BETWEEN $4 AND $5{{end}}{{end}}
{{define "records"}}{{if .Some}}(FROM records WHERE seq BETWEEN $6 AND $7){{else}}records{{end}}{{end}}
SELECT $2::TIMESTAMP IS NULL OR r.stored_at >= $2::TIMESTAMP,
    r.session_key, d0.seq, r.record, r.key, r.session IS NOT NULL, r.tool, r.agent, r.time, r.status,
    r.label, r.cost_usd, coalesce(o.task_success, r.task_success), coalesce(o.handoff, r.handoff), r.duration_ms, r.protocol, r.live,
    {{if .Coding}}r.extra, r.principal, r.source, r.cwd{{else}}CASE WHEN contains(r.extra, 'turn') THEN r.extra END{{end}}
    {{range .Subjects}}, d{{.}}.monitor, d{{.}}.enforce, d{{.}}.nanos, d{{.}}.wait_nanos{{end}}
FROM (FROM decision_rows WHERE run = $1 AND subject = 0{{template "near" .}}
    {{if .Some}}AND seq IN (SELECT unnest(from_json($3, '["BIGINT"]'))){{end}}) d0
{{range slice .Subjects 1}}JOIN (FROM decision_rows WHERE run = $1 AND subject = {{.}}{{template "near" $}}) d{{.}} ON d{{.}}.seq = d0.seq
{{end}}JOIN {{template "records" .}} r ON r.record = d0.record
LEFT JOIN (
    SELECT session_key, arg_max(task_success, time) AS task_success, arg_max(handoff, time) AS handoff FROM session_outcomes
    {{if .Some}}WHERE session_key IN (SELECT session_key FROM {{template "records" .}}){{end}} GROUP BY ALL) o
    ON o.session_key = r.session_key
{{if not .Some}}WHERE $2::TIMESTAMP IS NULL OR r.stored_at >= $2::TIMESTAMP
ORDER BY r.session_key, d0.seq{{end}};

-- name: read_handles
SELECT handle, min(seq) FROM (
    SELECT r.protocol ->> 'handle_returned' AS handle, d.seq FROM decision_rows d JOIN records r USING (record)
    WHERE d.run = $1 AND d.subject = 0 AND r.protocol IS NOT NULL)
WHERE handle IS NOT NULL GROUP BY handle;

-- name: find_handle_senders
-- $1 run, $2 handles, $3 first seq
SELECT d.seq FROM decision_rows d JOIN records r USING (record)
WHERE d.run = $1 AND d.subject = 0 AND d.seq >= $3 AND r.seq >= $3 AND r.protocol IS NOT NULL
    AND (r.protocol ->> 'handle_sent') IN (SELECT unnest(from_json($2, '["VARCHAR"]')));

-- name: find_decided_keys
SELECT seq FROM decision_rows WHERE run = $1 AND subject = 0
    AND record IN (SELECT record FROM records WHERE key IN (SELECT unnest(from_json($2, '["BIGINT"]'))));

-- name: count_traffic_between
SELECT count(*) FROM selections WHERE selection = 0 AND seq BETWEEN $1 AND $2;
