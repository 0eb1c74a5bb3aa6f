ALTER TABLE records ADD COLUMN user_request VARCHAR;

-- Earlier records have it among their extra fields.
CREATE OR REPLACE VIEW calls AS
SELECT s.seq, r.key, r.id, r.time, r.session, r.agent, r.server, r.principal, r.tool, r.arguments, r.result, r.status,
    r.duration_ms, r.cost_usd, coalesce(l.label, r.label) AS label, r.task_success, r.handoff, r.protocol, r.live,
    CASE WHEN r.cwd IS NULL OR contains(r.extra, '"cwd":') THEN r.extra
        ELSE '{"cwd":' || to_json(r.cwd)::VARCHAR || coalesce(',' || r.extra[2:], '}') END AS extra,
    r.source, r.line,
    coalesce(r.cwd, CASE WHEN json_valid(r.extra) THEN r.extra ->> 'cwd' END) AS cwd,
    coalesce(r.sampled, false) AS sampled,
    coalesce(r.user_request, CASE WHEN json_valid(r.extra) THEN r.extra ->> 'user_request' END) AS user_request
FROM selections s JOIN records r USING (record) LEFT JOIN labels l USING (key)
WHERE s.selection = 0;
