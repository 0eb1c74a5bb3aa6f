package running

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A count is the tally of one question, with all that is needed to correct it.
type count struct {
	question string
	run      *run.Run
	masker   *mask.Masker
	tally    *metrics.Tally
	watcher  *store.Watcher
	reader   *store.CallReader
	counted  *counted

	labels map[int64]decided.Label
	// labelled is the revision at which the labels were read.
	labelled store.Revision
	// stored is how many calls the store had from firstSeq to lastSeq, the ends of what was counted.
	firstSeq, lastSeq, stored int64
	// examples has the records that the last result showed.
	examples map[int64]*record.Record
}

func newCount(folder *store.Folder, r *run.Run, options report.Options) (*count, error) {
	counted, err := newCounted(folder.Scratch(), len(r.Subjects))
	if err != nil {
		return nil, err
	}
	r = new(*r) // the caller may go on to change its own
	masker := r.Masker(options.Reveal)
	return &count{
		question: question(r, options), run: r, masker: masker,
		tally:   metrics.NewTally(r, metrics.OptionsFor(options, masker)),
		watcher: folder.Watch(r), reader: store.NewCallReader(r), counted: counted,
		firstSeq: math.MaxInt64,
	}, nil
}

func (c *count) close() {
	c.watcher.Close()
	c.counted.close()
}

func (c *count) countAll(s *store.Store) (err error) {
	if c.labelled, err = s.Revision(); err != nil {
		return err
	}
	if err := c.readLabels(s); err != nil {
		return err
	}
	var session []decided.Call
	endSession := func() error {
		if len(session) == 0 {
			return nil
		}
		c.tally.Replace(nil, session)
		err := c.counted.amend(session[0].Session, amendment{calls: session})
		session = session[:0]
		return err
	}
	err = c.reader.All(s, func(call *decided.Call) error {
		if len(session) > 0 && session[0].Session != call.Session {
			if err := endSession(); err != nil {
				return err
			}
		}
		c.admit(call)
		own := *call
		own.Answers = slices.Clone(call.Answers)
		session = append(session, own)
		return nil
	})
	if err != nil {
		return err
	}
	if err := endSession(); err != nil {
		return err
	}
	c.stored, err = s.CountTraffic(c.firstSeq, c.lastSeq)
	return err
}

// admit prepares a call that was read for being counted.
func (c *count) admit(call *decided.Call) {
	call.Relabel(c.labels)
	c.firstSeq, c.lastSeq = min(c.firstSeq, call.Seq), max(c.lastSeq, call.Seq)
}

// follow corrects the tally for all that has changed, or gives errCountAfresh.
func (c *count) follow(s *store.Store, news store.News) error {
	// Any process may prune, so that is seen only in the number of calls.
	stored, err := s.CountTraffic(c.firstSeq, c.lastSeq)
	if err != nil {
		return err
	}
	if stored != c.stored || news.TooMuch {
		return errCountAfresh
	}
	seqs, err := c.relabelled(s)
	if err != nil {
		return err
	}
	seqs = append(seqs, news.Seqs...)
	for _, session := range ordered(news.Sessions) {
		calls, err := c.counted.session(session)
		if err != nil {
			return err
		}
		for i := range calls {
			seqs = append(seqs, calls[i].Seq)
		}
	}

	firstSeq, lastSeq := c.firstSeq, c.lastSeq
	if err := c.readAgain(s, ordered(seqs)); err != nil {
		return err
	}
	if !c.tally.Exact() {
		return errCountAfresh
	}
	if c.firstSeq < firstSeq {
		c.stored, err = s.CountTraffic(c.firstSeq, c.lastSeq)
		return err
	}
	added, err := s.CountTraffic(lastSeq+1, c.lastSeq)
	c.stored += added
	return err
}

func ordered(numbers []int64) []int64 {
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func (c *count) readLabels(s *store.Store) error {
	labels, samples, err := s.Labels(c.run)
	if err != nil {
		return err
	}
	metrics.Estimate(labels, samples, c.run.Thresholds.Confidence)
	c.labels = labels
	return nil
}

// relabelled takes up today's labels, and finds the calls for which they differ.
func (c *count) relabelled(s *store.Store) (seqs []int64, err error) {
	revision, err := s.Revision()
	if err != nil || revision.Amendments == c.labelled.Amendments {
		return nil, err
	}
	before := c.labels
	if err := c.readLabels(s); err != nil {
		return nil, err
	}
	c.labelled = revision
	var keys []int64
	for key, label := range c.labels {
		if old, known := before[key]; !known || old != label {
			keys = append(keys, key)
		}
		delete(before, key)
	}
	keys = slices.AppendSeq(keys, maps.Keys(before)) // their labels were undone
	if len(keys) == 0 {
		return nil, nil
	}
	return s.DecidedSeqs(c.run, keys)
}

// readAgain counts the calls with these ordered seqs as the store has them now.
func (c *count) readAgain(s *store.Store, seqs []int64) error {
	for len(seqs) > 0 {
		batch := store.Chunk(seqs)
		calls, affected, err := c.reader.Some(s, batch, max(c.lastSeq, seqs[len(seqs)-1]))
		if err != nil {
			return err
		}
		amendments, err := c.amendments(batch, calls)
		if err != nil {
			return err
		}
		for session, a := range amendments {
			if err := c.amend(session, *a); err != nil {
				return err
			}
		}
		seqs = seqs[len(batch):]
		if len(affected) > 0 {
			seqs = ordered(append(affected, seqs...))
		}
	}
	return nil
}

// amendments sorts by session what has become of some seqs. Calls has those that count now.
func (c *count) amendments(seqs []int64, calls []decided.Call) (map[int64]*amendment, error) {
	all := map[int64]*amendment{}
	of := func(session int64) *amendment {
		if all[session] == nil {
			all[session] = new(amendment)
		}
		return all[session]
	}
	now := make(map[int64]*decided.Call, len(calls))
	for i := range calls {
		now[calls[i].Seq] = &calls[i]
	}
	for _, seq := range seqs {
		call := now[seq]
		before, wasCounted, err := c.counted.sessionOf(seq)
		if err != nil {
			return nil, err
		}
		// A span moves to another session when it learns of its parent.
		if wasCounted && (call == nil || call.Session != before) {
			a := of(before)
			a.gone = append(a.gone, seq)
		}
		if call != nil {
			c.admit(call)
			a := of(call.Session)
			a.calls = append(a.calls, *call)
		}
	}
	return all, nil
}

func (c *count) amend(session int64, a amendment) error {
	before, err := c.counted.session(session)
	if err != nil {
		return err
	}
	now := a.appliedTo(before)
	if losesHandle(before, now) {
		return errCountAfresh
	}
	c.tally.Replace(before, now)
	return c.counted.amend(session, a)
}

// losesHandle reports whether a call has stopped returning its handle, which the calls of any session may have sent.
func losesHandle(before, now []decided.Call) bool {
	return slices.ContainsFunc(before, func(old decided.Call) bool {
		if old.Protocol == nil || old.Protocol.HandleReturned == "" {
			return false
		}
		i, stays := slices.BinarySearchFunc(now, old.Seq, func(c decided.Call, seq int64) int {
			return cmp.Compare(c.Seq, seq)
		})
		return stays && (now[i].Protocol == nil || now[i].Protocol.HandleReturned != old.Protocol.HandleReturned)
	})
}

func (c *count) result(s *store.Store, r *run.Run) (*report.Result, error) {
	remarks, err := s.Remarks()
	if err != nil {
		return nil, err
	}
	c.tally.Renew(new(*r))
	result := c.tally.Result(remarks)
	return result, metrics.FillExamples(result, c.masker, func(digests []int64) (map[int64]*record.Record, error) {
		return c.lookUp(s, digests)
	})
}

// lookUp searches the store only for the records that the last result did not show.
func (c *count) lookUp(s *store.Store, digests []int64) (map[int64]*record.Record, error) {
	found := map[int64]*record.Record{}
	var missing []int64
	for _, digest := range digests {
		if example, known := c.examples[digest]; known {
			found[digest] = example
		} else if digest != 0 { // the row "(others)" has no example
			missing = append(missing, digest)
		}
	}
	if len(missing) > 0 {
		read, err := s.Records(missing)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, read)
	}
	c.examples = found
	return found, nil
}
