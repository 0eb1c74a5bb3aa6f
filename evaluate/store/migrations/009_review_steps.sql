-- What was done in the review of a run. A step has the number of its batch of labels, or of its sample. One that is undone
-- keeps its row, so that its number is not used again, and so that a cancelled draw goes on counting as a draw.
CREATE TABLE review_steps (step BIGINT, run BIGINT, is_draw BOOLEAN, time TIMESTAMP, source VARCHAR);

INSERT INTO review_steps SELECT DISTINCT sample, run, true, NULL::TIMESTAMP, NULL::VARCHAR FROM sample_rows;

-- Earlier releases did not record where a label was given. It is taken to be the latest run that had its call by then.
INSERT INTO review_steps
SELECT b.batch, coalesce(max(u.run) FILTER (u.created <= b.time), min(u.run)), false, b.time, b.source
FROM (SELECT batch, min(key) AS key, min(time) AS time, min(source) AS source FROM label_rows WHERE run = 0 GROUP BY batch) b
JOIN records r USING (key) JOIN decision_rows d ON d.record = r.record AND d.subject = 0 JOIN run_rows u ON u.run = d.run
GROUP BY b.batch, b.time, b.source;
