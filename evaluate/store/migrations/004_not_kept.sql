-- The fingerprints of the payloads that --keep-payloads=false left out, as record.NotKept describes them:
-- arguments, compact arguments and result, with commas between.
ALTER TABLE records ADD COLUMN not_kept VARCHAR;

-- What a payload is compared by, whether or not it was kept. Part is its place in not_kept.
CREATE MACRO fingerprint(payload, not_kept, part) AS coalesce(md5(payload), nullif(split_part(not_kept, ',', part), ''));
