package live

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// intake is the one writer of live calls. It commits arrivals with their position in the stream and starts from
// that position, so that each is stored exactly once. It then has them decided.
type intake struct {
	*Service
	db *store.Store
	// position is the last arrival that is stored, and lastSeq the last record.
	position uint64
	lastSeq  int64
	// run is the one for which calls are being decided, or nil.
	run *run.Run
}

// stored is what one commit did to the stored traffic.
type stored struct {
	store.Settled
	records  []record.Record
	firstSeq int64
	// afterOthers says that another command has written calls since the last commit, and may have added to live ones.
	afterOthers bool
}

func arrivalsPosition(streams *stream.Live) string { return streams.ArrivalsEpoch + "/arrivals" }

func (s *Service) storeArrivals(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return s.folder.With(ctx, func(db *store.Store) error {
		return (&intake{Service: s, db: db}).work(ctx)
	})
}

func (in *intake) work(ctx context.Context) (err error) {
	if err := in.db.IndexCalls(); err != nil {
		return err
	}
	if in.position, err = in.db.Position(arrivalsPosition(in.streams)); err != nil {
		return err
	}
	if in.lastSeq, err = in.db.LastSeq(); err != nil {
		return err
	}
	if err := in.db.EachLiveSession(in.sessions.add); err != nil {
		return err
	}
	in.sessions.covers.Store(new(in.position))
	arrivals, err := follow(ctx, in.streams, in.streams.Arrivals, in.position)
	if err != nil {
		return err
	}
	if err := in.startOn(ctx, in.current.Load()); err != nil {
		return err
	}
	if arrivals.upToDate {
		in.trouble(storingCalls, nil)
	}

	var took time.Duration
	for {
		all, err := arrivals.gather(in.intakeWanted, took)
		if err != nil {
			return err
		}
		if current := in.current.Load(); idOf(current) != idOf(in.run) {
			if err := in.startOn(ctx, current); err != nil {
				return err
			}
		}
		if len(all) == 0 {
			if err := in.followImports(ctx); err != nil {
				return err
			}
			continue
		}
		start := time.Now()
		news, err := in.commit(all)
		if err != nil {
			return err
		}
		took = time.Since(start)
		if err := in.dispatch(ctx, news); err != nil {
			return err
		}
		in.trouble(storingCalls, nil)
	}
}

// followImports has the live calls decided again that another command has added to.
func (in *intake) followImports(ctx context.Context) error {
	lastSeq, err := in.db.LastSeq()
	if err != nil || lastSeq == in.lastSeq {
		return err
	}
	in.lastSeq = lastSeq
	return in.dispatch(ctx, stored{afterOthers: true})
}

func (in *intake) commit(all []delivery) (news stored, err error) {
	position := all[len(all)-1].sequence
	var lastSeq int64
	err = in.db.Append(func() error {
		records, err := in.unpack(all)
		if err != nil {
			return err
		}
		if news, err = in.addCalls(records); err != nil {
			return err
		}
		if in.decidesSessionsAgain(news) {
			if err := in.markResending(true); err != nil {
				return err
			}
		}
		if lastSeq, err = in.db.LastSeq(); err != nil {
			return err
		}
		return in.db.SavePosition(arrivalsPosition(in.streams), position)
	})
	if err != nil {
		return stored{}, err
	}
	in.position, in.lastSeq = position, lastSeq
	in.sessions.note(news.records, position)
	return news, nil
}

// unpack stores losses and outcomes, and returns the calls.
func (in *intake) unpack(all []delivery) (records []record.Record, err error) {
	previous := in.position
	for _, d := range all {
		// Each missing message held a call or more. A new data folder never had the earlier ones.
		if missing := int64(d.sequence - previous - 1); missing > 0 && previous > 0 {
			if err := in.db.AddLoss(record.Source{Name: record.LiveSource, Dropped: missing}); err != nil {
				return nil, err
			}
		}
		previous = d.sequence

		switch kind := d.header.Get(stream.KindHeader); kind {
		case callsArrival:
			var batch []record.Record
			batch, err = record.Decode(d.body)
			records = append(records, batch...)
		case lossArrival:
			err = withJSON(d.body, in.db.AddLoss)
		case outcomesArrival:
			err = withJSON(d.body, in.db.AddOutcomes)
		default:
			err = fmt.Errorf("an arrival is of the unknown kind %q; upgrade woulddeny", kind)
		}
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

func withJSON[T any](body []byte, use func(T) error) error {
	var value T
	if err := json.Unmarshal(body, &value); err != nil {
		return err
	}
	return use(value)
}

func (in *intake) addCalls(records []record.Record) (stored, error) {
	calls, err := in.db.Import()
	if err != nil {
		return stored{}, err
	}
	news := stored{records: records, firstSeq: calls.First, afterOthers: calls.First != in.lastSeq+1}
	if len(records) == 0 {
		news.AllNew = true
		return news, nil
	}
	for i := range records {
		records[i].Seq = news.firstSeq + int64(i)
		if err := calls.Add(&records[i]); err != nil {
			return stored{}, err
		}
	}
	news.Settled, err = calls.Settle()
	return news, err
}
