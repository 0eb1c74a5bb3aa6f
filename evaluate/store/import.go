package store

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/internal/duck"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Import adds records within one Write. It holds the rule for what makes records one call, for files and live traffic.
type Import struct {
	store *Store
	rows  *duck.Appender
	now   time.Time
	// First is the Seq that the first new record must have.
	First int64

	// alike says that some new record's key may mislead across files.
	alike bool
	// forkableSince is the earliest time of a new record whose id may name it in any session.
	forkableSince time.Time
	// compared says that the temporary tables of compare_files are of this import.
	compared bool
	// near has the stored rows that the new records may bear on. For files that is anywhere.
	near near
}

// Import starts adding records.
func (s *Store) Import() (*Import, error) {
	if err := s.catchUpKeys(); err != nil {
		return nil, err
	}
	last, err := s.LastSeq()
	return &Import{store: s, rows: s.conn.Appender("records"), now: time.Now(), First: last + 1}, err
}

// LastSeq is the place of the last record in traffic order.
func (s *Store) LastSeq() (int64, error) {
	_, indexed, _ := s.keys.state()
	last, err := s.conn.Int(sql("last_seq"), indexed.seq)
	if err == nil && last < indexed.seq {
		return s.conn.Int(sql("last_seq"), 0)
	}
	return last, err
}

// Add appends a record.
func (i *Import) Add(r *record.Record) error {
	i.alike = i.alike || r.MayLookAlike()
	if len(r.ID) > longestShortID && !r.Time.IsZero() && (i.forkableSince.IsZero() || r.Time.Before(i.forkableSince)) {
		i.forkableSince = r.Time
	}
	r, err := i.store.asStored(r)
	if err != nil {
		return err
	}
	row := i.rows
	row.Int(r.Seq, r.Digest, r.Slot, r.Key, r.Group(), r.Line).Time(i.now).Time(r.Time)
	row.Text(r.Source, r.ID, r.Session, r.Agent, r.Server, r.Principal, r.Tool, string(r.Arguments), string(r.Result))
	row.Text(r.Status, r.Label, string(r.Extra), record.ToJSON(r.Protocol), record.ToJSON(r.Live))
	row.Float(r.DurationMS).Float(r.CostUSD).Bool(r.TaskSuccess).Bool(r.Handoff)
	row.Text(r.Cwd).Bool(&r.Sampled).Text(r.Fingerprints, r.UserRequest)
	return row.End()
}

// Finish notes the sources, puts the new records into the given selections, and
// leaves one copy of each record and one row per call.
func (i *Import) Finish(sources []record.Source, selections ...int64) error {
	if err := i.rows.Flush(); err != nil {
		return err
	}
	if err := i.store.forgetFiles(); err != nil {
		return err
	}
	if err := i.supersede(sources); err != nil {
		return err
	}
	sources, err := i.withStoredDoubts(sources)
	if err != nil {
		return err
	}
	if err := i.addSources(sources); err != nil {
		return err
	}
	for _, selection := range selections {
		if err := i.store.conn.Exec(sql("select_new"), i.First, selection); err != nil {
			return err
		}
	}
	if i.First == 1 && len(sources) == 1 && sources[0].Repeats == 0 {
		return nil // each record is a call of its own
	}
	if _, err := i.dropRepeats(i.First); err != nil {
		return err
	}
	for _, selection := range selections {
		if _, err := i.merge(selection, func(Change) {}); err != nil {
			return err
		}
	}
	return nil
}

// Settle is Finish for live records, and says what became of them.
func (i *Import) Settle() (Settled, error) {
	var settled Settled
	if err := i.rows.Flush(); err != nil {
		return settled, err
	}
	nearby, related, err := i.store.nearNew(i.First)
	if err != nil {
		return settled, err
	}
	if !related {
		return Settled{AllNew: true}, i.store.conn.Exec(sql("select_live"), i.First)
	}
	i.near = nearby
	forks, err := i.joinForks()
	if err == nil && forks {
		// Those records now have the slots of their originals.
		i.near, _, err = i.store.nearNew(i.First)
	}
	if err != nil {
		return settled, err
	}
	if err := i.store.conn.Exec(sql("select_live"), i.First); err != nil {
		return settled, err
	}
	if err := i.doubtLiveIDs(); err != nil {
		return settled, err
	}
	repeats, err := i.dropRepeats(i.First)
	if err != nil {
		return settled, err
	}
	merged, err := i.merge(Traffic, func(c Change) { settled.Changed = append(settled.Changed, c) })
	settled.AllNew = !forks && !repeats.found && !merged
	settled.Adopted = repeats.adopted
	wasFromFile := func(c Change) bool { return c.Before.Source != record.LiveSource }
	if settled.Adopted || slices.ContainsFunc(settled.Changed, wasFromFile) {
		i.store.reconciled.recount(i.First)
	}
	return settled, err
}

type repeats struct {
	found bool
	// adopted says that a live record repeats one from a file.
	adopted bool
}

// dropRepeats deletes the records from a Seq on that say exactly what an earlier one does.
func (i *Import) dropRepeats(first int64) (repeats, error) {
	conn := i.store.conn
	count, err := conn.Int(i.near.in(sql("count_repeats")), first)
	if err != nil || count == 0 {
		return repeats{}, err
	}
	if err := i.fillInPayloads(first); err != nil {
		return repeats{}, err
	}
	adopted, err := conn.Int(i.near.in(sql("adopt_repeats")), first)
	if err != nil {
		return repeats{}, err
	}
	return repeats{found: true, adopted: adopted > 0}, conn.Exec(i.near.in(sql("drop_repeats")), first)
}

// fillInPayloads gives a record that was stored without its payloads those of a repeat that has them.
func (i *Import) fillInPayloads(first int64) error {
	if i.store.payloads != nil {
		return nil
	}
	lacking, err := i.store.conn.Int(i.near.in(sql("has_not_kept")))
	if err != nil || lacking == 0 {
		return err
	}
	return i.store.conn.Exec(i.near.in(sql("fill_in_payloads")), first)
}

// merge replaces the records of one call by a record that has all that they say.
// It tells changed of each earlier call that this alters, and reports whether any records shared a slot.
func (i *Import) merge(selection int64, changed func(Change)) (bool, error) {
	conn := i.store.conn
	pages, err := conn.Int(i.near.in(sql("find_clashes")), selection, i.First)
	if err != nil || pages == 0 {
		return false, err
	}
	merged, err := i.store.Import()
	if err != nil {
		return false, err
	}
	selected := conn.Appender("selections")
	nextSeq := merged.First
	for page := range pages {
		slots, err := i.takeClashes(selection, page)
		if err != nil {
			return false, err
		}
		for _, slot := range slices.Sorted(maps.Keys(slots)) {
			records := slots[slot]
			for _, call := range record.Merge(records) {
				if before := withSeq(records, call.Seq); call.Seq < i.First && before.Digest != call.Digest {
					changed(Change{Before: before, After: call})
				}
				// The call keeps its place in the traffic, while its new record goes at the table's end.
				if err := selected.Int(selection, call.Seq, call.Digest, call.Slot).End(); err != nil {
					return false, err
				}
				call.Seq = nextSeq
				nextSeq++
				if err := merged.Add(&call); err != nil {
					return false, err
				}
			}
		}
	}
	if err := errors.Join(selected.Flush(), merged.rows.Flush()); err != nil {
		return false, err
	}
	_, err = i.dropRepeats(merged.First)
	return true, err
}

// takeClashes reads one page of the records that share a slot, by slot, and takes them out of the selection.
func (i *Import) takeClashes(selection, page int64) (map[int64][]record.Record, error) {
	slots := map[int64][]record.Record{}
	err := i.store.eachRecord(func(r *record.Record) error {
		slots[r.Slot] = append(slots[r.Slot], *r)
		return nil
	}, i.near.in(sql("read_clashes")), selection, page)
	if err != nil {
		return nil, err
	}
	return slots, i.store.conn.Exec(i.near.in(sql("unselect_clashes")), selection, page)
}

func withSeq(records []record.Record, seq int64) record.Record {
	for _, r := range records {
		if r.Seq == seq {
			return r
		}
	}
	return record.Record{}
}

// Settled is what some records changed in the stored traffic.
type Settled struct {
	// AllNew says that each record is a new call, under the Seq that it was given.
	AllNew bool
	// Changed lists the earlier calls that a record added to.
	Changed []Change
	// Adopted says that a record repeats one that a file brought, whose call has thereby become a live one.
	Adopted bool
}

// Change is a call before and after a later record added to it. It keeps its Seq.
type Change struct{ Before, After record.Record }
