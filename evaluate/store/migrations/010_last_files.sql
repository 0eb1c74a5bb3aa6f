-- At most one row: the selection that has the calls of the last check's files, and how to tell that they are unchanged.
CREATE TABLE last_files (selection BIGINT, calls BIGINT, memo VARCHAR);
