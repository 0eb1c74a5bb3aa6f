-- Every write raises writes. Amendments leaves out those that only add calls, decisions or a run, which cannot change
-- a run that has finished. A saved report is current while its revision is the one that its run goes by.
CREATE TABLE revision (writes BIGINT, amendments BIGINT);
INSERT INTO revision VALUES (0, 0);

-- Reports that an earlier release saved are made again when they are next asked for.
DROP VIEW runs;
ALTER TABLE run_rows ADD COLUMN revision BIGINT;
ALTER TABLE run_rows DROP COLUMN labels_seen;

CREATE MACRO revision_of(spec) AS (
    SELECT CASE WHEN (spec ->> 'live')::BOOLEAN AND (spec ->> 'stale') IS NULL THEN writes ELSE amendments END FROM revision);

-- Only serve knows the verdict of the run that it is judging.
CREATE VIEW runs AS
SELECT id AS run, created, spec ->> 'mode' AS mode,
    CASE WHEN revision = revision_of(spec) AND ((spec ->> 'state') IS DISTINCT FROM 'serving' OR (spec ->> 'stale') IS NOT NULL)
        THEN verdict END AS verdict,
    spec ->> 'command' AS command, report
FROM run_rows;

-- Lifted says that a person has since started a rollout with the policy again.
CREATE TABLE rollbacks (digest VARCHAR, time TIMESTAMP, reason VARCHAR, lifted BOOLEAN);

-- Earlier releases gave every call a price. Where the traffic records none, a stored run's checks on cost are now not
-- measured, so that its go still stands.
UPDATE run_rows SET spec = regexp_replace(spec::VARCHAR,
    '\{"metric":"(cost_delta|cost_anomaly_rate|session_cost_delta)",', '{"metric":"\1","if_recorded":true,', 'g');
