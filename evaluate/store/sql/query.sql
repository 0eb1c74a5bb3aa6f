-- name: user_query
-- query() takes exactly one SELECT, whatever the text says.
SELECT to_json(COLUMNS(*))::VARCHAR AS "\0" FROM query($1);

-- name: schema_version
CREATE TABLE IF NOT EXISTS migrations (version BIGINT, applied TIMESTAMP);
SELECT coalesce(max(version), 0) FROM migrations;

-- name: migrated
INSERT INTO migrations VALUES ($1, $2::TIMESTAMP);

-- name: parquet_table
CREATE TABLE rows (row VARCHAR);

-- name: parquet_copy
COPY (SELECT unnest(from_json(row, '{"id": "VARCHAR", "policy": "VARCHAR", "policy_digest": "VARCHAR", "decision_id": "VARCHAR",
    "session": "VARCHAR", "tool": "VARCHAR", "mode": "VARCHAR", "action": "VARCHAR", "reason_codes": ["VARCHAR"], "risk_score": "INTEGER",
    "output_reason_codes": ["VARCHAR"], "matched_rules": [{"rule": "VARCHAR", "reason_codes": ["VARCHAR"], "paths": ["VARCHAR"],
    "file": "VARCHAR", "line": "INTEGER", "origin": "VARCHAR", "origin_call": "INTEGER"}],
    "data_classes": ["VARCHAR"], "evaluation_time_ms": "DOUBLE", "cumulative_cost": "DOUBLE", "outcome": "VARCHAR", "unevaluated": "VARCHAR"}'))
    FROM rows) TO $1 (FORMAT parquet);
