-- docs/storage.md describes the views. The tables behind them may change with any migration.

-- Every distinct record ever read. What a row says of its call never changes, so a run always sees what it judged.
CREATE TABLE records (
    seq BIGINT,
    -- Hashes do not compress, and trying takes time.
    record BIGINT USING COMPRESSION uncompressed, slot BIGINT USING COMPRESSION uncompressed,
    key BIGINT USING COMPRESSION uncompressed, session_key BIGINT USING COMPRESSION uncompressed,
    line BIGINT,
    stored_at TIMESTAMP, time TIMESTAMP,
    source VARCHAR,
    id VARCHAR USING COMPRESSION uncompressed,
    session VARCHAR USING COMPRESSION uncompressed,
    agent VARCHAR, server VARCHAR, principal VARCHAR, tool VARCHAR,
    -- Compressing payloads would take longer than all the rest of a check.
    arguments VARCHAR USING COMPRESSION uncompressed,
    result VARCHAR USING COMPRESSION uncompressed,
    status VARCHAR, label VARCHAR, extra VARCHAR, protocol VARCHAR, live VARCHAR,
    duration_ms DOUBLE, cost_usd DOUBLE, task_success BOOLEAN, handoff BOOLEAN
);

-- One row per call, naming its fullest record. Selection 0 is the stored traffic; others last for one pass.
CREATE TABLE selections (selection BIGINT, seq BIGINT, record BIGINT USING COMPRESSION uncompressed, slot BIGINT USING COMPRESSION uncompressed);

CREATE TABLE sources (path VARCHAR, first_slot BIGINT, stored_at TIMESTAMP, last_call TIMESTAMP, summary VARCHAR);

CREATE TABLE session_outcomes (session_key BIGINT, session VARCHAR, time TIMESTAMP, task_success BOOLEAN, handoff BOOLEAN);

-- How far serve has stored each stream.
CREATE TABLE positions (stream VARCHAR, sequence BIGINT);

-- spec is what was asked, and report the answer as of labels_seen.
CREATE TABLE run_rows (run BIGINT, id VARCHAR, created TIMESTAMP, spec VARCHAR, verdict VARCHAR, report VARCHAR, labels_seen BIGINT);
CREATE TABLE subjects (run BIGINT, subject BIGINT, role VARCHAR, name VARCHAR, digest VARCHAR, clock VARCHAR, source VARCHAR);

CREATE TABLE outcomes (outcome BIGINT, body VARCHAR);
CREATE TABLE decision_rows (
    run BIGINT USING COMPRESSION rle, subject BIGINT USING COMPRESSION bitpacking, seq BIGINT USING COMPRESSION bitpacking,
    record BIGINT USING COMPRESSION uncompressed, monitor BIGINT USING COMPRESSION rle, enforce BIGINT USING COMPRESSION rle,
    nanos BIGINT USING COMPRESSION bitpacking, wait_nanos BIGINT USING COMPRESSION rle,
    monitor_cost DOUBLE USING COMPRESSION uncompressed, enforce_cost DOUBLE USING COMPRESSION uncompressed
);

-- The row of the latest batch wins. Run 0 means every run.
CREATE TABLE label_rows (batch BIGINT, run BIGINT, key BIGINT, time TIMESTAMP, label VARCHAR, source VARCHAR);

-- The population of each random sample, and which of its calls were drawn.
CREATE TABLE sample_rows (sample BIGINT, run BIGINT, key BIGINT, drawn BOOLEAN);

CREATE VIEW labels AS
SELECT key, arg_max(label, batch) AS label, arg_max(source, batch) AS source, arg_max(time, batch) AS time
FROM label_rows WHERE run = 0 GROUP BY key;

CREATE VIEW calls AS
SELECT s.seq, r.key, r.id, r.time, r.session, r.agent, r.server, r.principal, r.tool, r.arguments, r.result, r.status,
    r.duration_ms, r.cost_usd, coalesce(l.label, r.label) AS label, r.task_success, r.handoff, r.protocol, r.live, r.extra,
    r.source, r.line
FROM selections s JOIN records r USING (record) LEFT JOIN labels l USING (key)
WHERE s.selection = 0;

CREATE VIEW runs AS
SELECT id AS run, created, spec ->> 'mode' AS mode, verdict, spec ->> 'command' AS command, report FROM run_rows;

CREATE VIEW policies AS
SELECT u.id AS run, s.role, s.name AS policy, s.digest, s.clock, s.source FROM subjects s JOIN run_rows u USING (run);

CREATE VIEW decisions AS
WITH modes AS (
    SELECT *, 'MONITOR' AS mode, monitor AS outcome_id, nanos AS total_nanos, monitor_cost AS cost FROM decision_rows
    UNION ALL
    SELECT *, 'ENFORCE', enforce, nanos + wait_nanos, enforce_cost FROM decision_rows
), parsed AS (
    SELECT outcome AS outcome_id, unnest(from_json(body, '{"action": "VARCHAR", "reason_codes": ["VARCHAR"], "risk_score": "INTEGER",
        "output_reason_codes": ["VARCHAR"], "data_classes": ["VARCHAR"], "rule": "VARCHAR", "unevaluated": "VARCHAR", "withheld": "BOOLEAN",
        "matched_rules": [{"rule": "VARCHAR", "reason_codes": ["VARCHAR"], "paths": ["VARCHAR"]}]}'))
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
    coalesce(l.label, r.label) AS label
FROM modes d
JOIN run_rows u USING (run) JOIN subjects s USING (run, subject) JOIN records r USING (record) JOIN parsed o USING (outcome_id)
LEFT JOIN run_labels l ON l.run = d.run AND l.key = r.key;
