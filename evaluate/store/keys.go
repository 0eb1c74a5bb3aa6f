package store

import (
	"errors"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/keyindex"
	"github.com/woulddeny/woulddeny/internal/duck"
)

// keys says where in the traffic a slot, a session, or a call that may be told again under another session has its
// rows. With it, a live commit reads only the stored calls that bear on the new ones.
//
// It is filled from committed rows alone, so it is right after a rollback and after another command's import.
// Until serve has filled it, and in other commands, it answers "anywhere".
type keys struct {
	dir string

	mu sync.RWMutex
	// index has the blocks of the rows up to last, by key. It is nil until it is first filled.
	index *keyindex.Index
	last  lastRecord
	// rows counts the rows that went into the index, also those that have been pruned since.
	rows int64
}

// lastRecord names the last row of the records table. Pruning that row frees its seq for another.
type lastRecord struct {
	seq, digest int64
	storedAt    time.Time
}

// near finds the rows of some keys.
func (k *keys) near(wanted []uint64) near {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if k.index == nil {
		return anywhere
	}
	return near{blocks: k.index.Find(wanted), from: k.last.seq + 1}
}

func (k *keys) state() (index *keyindex.Index, last lastRecord, rows int64) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.index, k.last, k.rows
}

// replace takes another index, and closes the one that it had.
func (k *keys) replace(index *keyindex.Index, last lastRecord, rows int64) error {
	k.mu.Lock()
	old := k.index
	k.index, k.last, k.rows = index, last, rows
	k.mu.Unlock()
	if old == nil || old == index {
		return nil
	}
	return old.Close()
}

// A keyRow is a row of read_keys.
type keyRow struct {
	block         int64
	slot, session uint64
	// fork is zero unless the record's id may name its call in any session.
	fork uint64
}

func scanKeys(row *duck.Row) keyRow {
	// DuckDB's hash lost a bit to fit a BIGINT. The shift spreads it over all keys again.
	return keyRow{
		block: row.Int() / blockSize, slot: uint64(row.Int()), session: uint64(row.Int()), fork: uint64(row.Int()) << 1,
	}
}

// IndexCalls fills the index of keys, unless that is done.
func (s *Store) IndexCalls() error {
	if index, _, _ := s.keys.state(); index != nil {
		return nil
	}
	return s.fillKeys()
}

// fillKeys reads the keys of every stored call into a new index, and holds up no writer meanwhile.
func (s *Store) fillKeys() error {
	index := keyindex.New(s.keys.dir)
	var last lastRecord
	var rows int64
	err := s.Read(func() (err error) {
		last, rows, err = s.addKeys(index, lastRecord{})
		return err
	})
	if err == nil {
		// In a Write, so that no commit is using the index that this one replaces.
		err = s.Write(func() error {
			taken := index
			index = nil
			return s.keys.replace(taken, last, rows)
		})
	}
	if index != nil {
		return errors.Join(err, index.Close())
	}
	return err
}

// catchUpKeys adds to the index, if there is one, what has been committed since. It belongs in a Write, before
// that adds any record.
func (s *Store) catchUpKeys() error {
	index, last, rows := s.keys.state()
	if index == nil {
		return nil
	}
	found, err := s.conn.Int(sql("count_record"), last.seq, last.digest, last.storedAt)
	if err != nil {
		return err
	}
	if found == 0 && last.seq > 0 {
		// Other rows may have taken the numbers of pruned ones. What the index says of those is only too much.
		last = lastRecord{}
		s.reconciled.recount(0)
	}
	last, added, err := s.addKeys(index, last)
	if err != nil {
		return err
	}
	return s.keys.replace(index, last, rows+added)
}

// addKeys indexes the rows after a record.
func (s *Store) addKeys(index *keyindex.Index, after lastRecord) (last lastRecord, rows int64, err error) {
	const mostEntries = 1 << 20
	var entries []keyindex.Entry
	err = s.conn.Each(func(row *duck.Row) error {
		k := scanKeys(row)
		rows++
		for _, key := range [...]uint64{k.slot, k.session, k.fork} {
			if key != 0 {
				entries = append(entries, keyindex.Entry{Key: key, Value: k.block})
			}
		}
		if len(entries) < mostEntries {
			return nil
		}
		full := entries
		entries = entries[:0]
		return index.Add(full)
	}, sql("read_keys")+sql("and_selected_keys"), after.seq, commonID)
	if err != nil {
		return after, 0, err
	}
	last = after
	err = s.conn.Each(func(row *duck.Row) error {
		last = lastRecord{seq: row.Int(), digest: row.Int(), storedAt: row.Time()}
		return nil
	}, sql("last_record"), after.seq)
	return last, rows, errors.Join(err, index.Add(entries))
}

// dropPrunedKeys fills the index anew once most of it is about calls that are gone.
func (s *Store) dropPrunedKeys() error {
	const fewRows = 1 << 20
	_, _, indexed := s.keys.state()
	if indexed < fewRows {
		return nil
	}
	stored, err := s.conn.Int(sql("count_key_rows"))
	if err != nil || indexed < 2*stored {
		return err
	}
	return s.fillKeys()
}

// nearNew finds the rows that the records from a Seq on may repeat, add to or tell again.
// It reports whether there may be any, among the stored ones or among the new.
func (s *Store) nearNew(first int64) (n near, related bool, err error) {
	var wanted []uint64
	seen := map[uint64]bool{}
	err = s.conn.Each(func(row *duck.Row) error {
		k := scanKeys(row)
		for _, key := range [...]uint64{k.slot, k.fork} {
			if key != 0 {
				related = related || seen[key]
				seen[key] = true
				wanted = append(wanted, key)
			}
		}
		return nil
	}, sql("read_keys"), first-1, commonID)
	n = s.keys.near(wanted)
	return n, related || len(n.blocks) > 0 || n.from < first, err
}

// nearSlots finds the rows of the slots that a query lists.
func (s *Store) nearSlots(query string, args ...any) (near, error) {
	if index, _, _ := s.keys.state(); index == nil {
		return anywhere, nil
	}
	var slots []uint64
	err := s.conn.Each(func(row *duck.Row) error {
		slots = append(slots, uint64(row.Int()))
		return nil
	}, query, args...)
	return s.keys.near(slots), err
}

// nearSessions finds the rows that some sessions' calls have in records, selections and decision_rows.
func (s *Store) nearSessions(groups []int64) (near, error) {
	wanted := make([]uint64, len(groups))
	for i, group := range groups {
		wanted[i] = uint64(group)
	}
	// A call keeps the seq of its first record, which may have been of another session. Its slot leads there.
	return s.nearSlots(s.keys.near(wanted).in(sql("read_session_slots")), toJSON(groups))
}
