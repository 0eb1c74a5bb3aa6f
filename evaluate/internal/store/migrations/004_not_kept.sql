-- The fingerprints of the payloads that --keep-payloads=false left out, as record.NotKept describes them:
-- arguments, compact arguments and result, with commas between.
ALTER TABLE records ADD COLUMN not_kept VARCHAR;
