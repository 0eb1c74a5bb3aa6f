ALTER TABLE records ADD COLUMN cwd VARCHAR;
ALTER TABLE records ADD COLUMN sampled BOOLEAN;

-- Records of schema 1 have their cwd among the extra fields, and queries written for them look there.
-- The view gives it in both places.
CREATE OR REPLACE VIEW calls AS
SELECT s.seq, r.key, r.id, r.time, r.session, r.agent, r.server, r.principal, r.tool, r.arguments, r.result, r.status,
    r.duration_ms, r.cost_usd, coalesce(l.label, r.label) AS label, r.task_success, r.handoff, r.protocol, r.live,
    CASE WHEN r.cwd IS NULL OR contains(r.extra, '"cwd":') THEN r.extra
        ELSE '{"cwd":' || to_json(r.cwd)::VARCHAR || coalesce(',' || r.extra[2:], '}') END AS extra,
    r.source, r.line,
    coalesce(r.cwd, CASE WHEN json_valid(r.extra) THEN r.extra ->> 'cwd' END) AS cwd,
    coalesce(r.sampled, false) AS sampled
FROM selections s JOIN records r USING (record) LEFT JOIN labels l USING (key)
WHERE s.selection = 0;
