package store

import "time"

// Retain deletes what is older than a time, and then the oldest calls past a size. Zero is no limit.
func (s *Store) Retain(before time.Time, maxBytes int64) error {
	if !before.IsZero() {
		if err := s.pruneIfOld(before); err != nil {
			return err
		}
	}
	if maxBytes > 0 {
		if err := s.shrink(maxBytes); err != nil {
			return err
		}
	}
	return s.dropPrunedKeys()
}

// pruneIfOld asks first, since pruning reads every key and holds up all commits meanwhile.
func (s *Store) pruneIfOld(before time.Time) error {
	old, err := s.conn.Int(sql("has_old"), before)
	if err != nil || old == 0 {
		return err
	}
	_, _, err = s.Prune(before, 1, false)
	return err
}

// shrink prunes the oldest tenth of the calls, again and again, until the database uses at most maxBytes.
func (s *Store) shrink(maxBytes int64) error {
	for range 10 {
		used, err := s.conn.Int(sql("used_bytes"))
		if err != nil || used <= maxBytes {
			return err
		}
		micros, err := s.conn.Int(sql("oldest_tenth"))
		if err != nil || micros == 0 {
			return err
		}
		if _, _, err := s.prune(time.UnixMicro(micros), 1, false, true); err != nil {
			return err
		}
		// Until a checkpoint frees the blocks, their number says nothing about what is left.
		if err := s.conn.Exec(sql("checkpoint")); err != nil {
			return err
		}
	}
	return nil
}
