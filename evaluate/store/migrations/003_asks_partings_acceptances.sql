-- The view gains its last three columns. The first match is the one that decided.
CREATE OR REPLACE VIEW decisions AS
WITH modes AS (
    SELECT *, 'MONITOR' AS mode, monitor AS outcome_id, nanos AS total_nanos, monitor_cost AS cost FROM decision_rows
    UNION ALL
    SELECT *, 'ENFORCE', enforce, nanos + wait_nanos, enforce_cost FROM decision_rows
), parsed AS (
    SELECT outcome AS outcome_id, unnest(from_json(body, '{"action": "VARCHAR", "reason_codes": ["VARCHAR"], "risk_score": "INTEGER",
        "output_reason_codes": ["VARCHAR"], "data_classes": ["VARCHAR"], "rule": "VARCHAR", "unevaluated": "VARCHAR", "withheld": "BOOLEAN",
        "matched_rules": [{"rule": "VARCHAR", "reason_codes": ["VARCHAR"], "paths": ["VARCHAR"]}]}')),
        body ->> '$.matched_rules[0].file' AS rule_file, (body ->> '$.matched_rules[0].line')::INTEGER AS rule_line
    FROM outcomes
), run_labels AS (
    SELECT u.run, l.key, arg_max(l.label, l.batch) AS label FROM run_rows u JOIN label_rows l ON l.run IN (0, u.run) GROUP BY ALL
)
SELECT u.id AS run, s.name AS policy, s.role, s.digest AS policy_digest, d.mode, d.seq, r.key, r.id, r.time, r.session, r.agent, r.tool,
    md5(concat_ws('/', u.id, d.subject, d.mode, r.key)) AS decision_id,
    o.action, o.action = 'DENY' OR o.withheld AS denied, nullif(o.rule, '') AS rule, o.reason_codes, o.risk_score,
    o.output_reason_codes, o.matched_rules, o.data_classes, nullif(o.unevaluated, '') AS unevaluated,
    CASE WHEN d.nanos >= 0 THEN d.total_nanos / 1e6 END AS evaluation_time_ms, d.cost AS cumulative_cost,
    CASE WHEN d.mode = 'ENFORCE' AND (o.action = 'DENY' OR o.withheld) THEN 'blocked'
        WHEN r.status IN ('tool_error', 'protocol_error') THEN 'error' ELSE 'executed' END AS outcome,
    coalesce(l.label, r.label) AS label,
    o.action = 'ASK' AS asked, o.rule_file, o.rule_line
FROM modes d
JOIN run_rows u USING (run) JOIN subjects s USING (run, subject) JOIN records r USING (record) JOIN parsed o USING (outcome_id)
LEFT JOIN run_labels l ON l.run = d.run AND l.key = r.key;

-- For each session that a candidate changes, the first call on which it and the baseline part ways.
CREATE VIEW partings AS
WITH answers AS (SELECT *, CASE WHEN denied THEN 'DENY' ELSE action END AS answer FROM decisions)
SELECT c.run, c.policy, c.mode, c.session, c.seq, c.key, c.id, c.tool,
    b.answer AS baseline_action, b.rule AS baseline_rule, c.answer AS action, c.rule
FROM answers c JOIN answers b USING (run, mode, seq)
WHERE c.role = 'candidate' AND b.role = 'baseline' AND c.answer <> b.answer AND 'UNKNOWN' NOT IN (c.answer, b.answer)
QUALIFY row_number() OVER (PARTITION BY c.run, c.policy, c.mode, coalesce(c.session, c.seq::VARCHAR) ORDER BY c.seq) = 1;

-- The findings that a person has accepted in the console. Like labels, they count in every run.
CREATE TABLE acceptances (id VARCHAR, time TIMESTAMP, who VARCHAR, why VARCHAR);
