package running

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A world is a live run in a real data folder, whose decisions are made up.
type world struct {
	testing.TB
	rand    *rand.Rand
	db      *store.Store
	run     *run.Run
	options report.Options
	tally   *Tally
}

const budget = `scope: session
rules: [{type: cost_limit, max_per_session: 1}, {type: tool_blocklist, blocked: [t0]}]
`

var outcomes = []*engine.Outcome{
	engine.Allowed, engine.Allowed, engine.Allowed, engine.Unevaluated("no result"), denial("a"), denial("b"),
	ruled(toolcall.Ask, "c", 3), ruled(toolcall.Ask, "d", 4), ruled(toolcall.Allow, "e", 5),
}

func ruled(action toolcall.Action, rule string, line int) *engine.Outcome {
	match := toolcall.Match{Rule: rule, ReasonCodes: []string{"RULE_" + string(action)}, File: "f", Line: line}
	return engine.Outcome{Action: action, Rule: rule, MatchedRules: []toolcall.Match{match}}.Sealed()
}

func denial(rule string) *engine.Outcome {
	codes := []string{"NO_" + rule}
	return engine.Outcome{
		Action: toolcall.Deny, Rule: rule, ReasonCodes: codes,
		MatchedRules: []toolcall.Match{{Rule: rule, ReasonCodes: codes}},
	}.Sealed()
}

func inWorld(t testing.TB, seed uint64, limits string, do func(*world)) {
	folder, err := store.Open(t.Context(), t.TempDir(), "test")
	testkit.OK(t, err)
	defer func() { testkit.OK(t, folder.Close()) }()

	r := run.New()
	r.Live, r.Arrived = true, time.Now().Add(-time.Hour)
	r.Thresholds, err = thresholds.Parse("limits", limits)
	testkit.OK(t, err)
	for _, role := range []string{run.Baseline, run.Candidate} {
		p, err := policy.Parse(role+".yaml", budget)
		testkit.OK(t, err)
		r.Add(run.NewSubject(role, p))
	}
	testkit.OK(t, folder.With(t.Context(), func(s *store.Store) error {
		w := &world{TB: t, rand: rand.New(rand.NewPCG(seed, 14)), db: s, run: r}
		w.tally = New(folder)
		defer w.tally.Close()
		w.write(func() error { return errors.Join(s.TuneForServing(), s.NumberRun(r), s.AddRun(r)) })
		do(w)
		return nil
	}))
}

func (w *world) write(do func() error) {
	w.Helper()
	testkit.OK(w, w.db.Write(do))
}

func pick[T any](w *world, from ...T) T { return from[w.rand.IntN(len(from))] }

// store returns the Seq that the first new call gets.
func (w *world) store(calls []toolcall.Call) (firstSeq int64) {
	w.write(func() error {
		rows, err := w.db.Import()
		if err != nil {
			return err
		}
		firstSeq = rows.First
		namer := record.NewNamer(record.LiveSource)
		for i, call := range calls {
			r := record.Record{Call: call, Source: record.LiveSource, Seq: firstSeq + int64(i)}
			namer.Name(&r)
			if err := rows.Add(&r); err != nil {
				return err
			}
		}
		_, err = rows.Settle()
		return err
	})
	return firstSeq
}

func (w *world) storedFrom(seq int64) (all []record.Record) {
	testkit.OK(w, w.db.LiveCallsFrom(seq, func(r *record.Record) error {
		all = append(all, *r)
		return nil
	}))
	return all
}

func (w *world) decide(records []record.Record) {
	w.write(func() (err error) {
		writer := w.db.NewDecisions(w.run)
		for _, o := range outcomes {
			body, _ := json.Marshal(o)
			err = errors.Join(err, writer.AddOutcome(o.ID, string(body)))
		}
		for _, r := range records {
			for subject := range w.run.Subjects {
				err = errors.Join(err, writer.Add(run.DecisionRow{
					Subject: int64(subject), Seq: r.Seq, Record: r.Digest, Nanos: w.rand.Int64N(5e6),
					Monitor: pick(w, outcomes...).ID, Enforce: pick(w, outcomes...).ID,
				}))
			}
		}
		return errors.Join(err, writer.Settle())
	})
}

func (w *world) look() *report.Result {
	w.Helper()
	result, err := w.tally.Result(w.Context(), w.run, w.options)
	testkit.OK(w, err)
	return result
}

// full reads the whole window, as a check does.
func (w *world) full() *report.Result {
	labels, samples, err := w.db.Labels(w.run)
	testkit.OK(w, err)
	metrics.Estimate(labels, samples, w.run.Thresholds.Confidence)
	masker := w.run.Masker(false)
	tally := metrics.NewTally(w.run, metrics.OptionsFor(w.options, masker))
	testkit.OK(w, w.db.DecidedCalls(w.run, func(c *decided.Call) {
		c.Relabel(labels)
		tally.Add(c)
	}))
	result := tally.Result(run.Remarks{})
	testkit.OK(w, metrics.FillExamples(result, masker, w.db.Records))
	return result
}

func (w *world) expectFull(after string) {
	w.Helper()
	plain := func(result *report.Result) (value any) {
		text, err := json.Marshal(result)
		testkit.OK(w, errors.Join(err, json.Unmarshal(text, &value)))
		return value
	}
	if found := difference(plain(w.look()), plain(w.full())); found != "" {
		w.Fatalf("after %s, the running and the full result differ at %s", after, found)
	}
}

// difference allows for rounding, since fractions are added in another order.
func difference(a, b any) string {
	switch a := a.(type) {
	case map[string]any:
		if b, ok := b.(map[string]any); ok && len(a) == len(b) {
			for key := range a {
				if found := difference(a[key], b[key]); found != "" {
					return "." + key + found
				}
			}
			return ""
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) == len(b) {
			for i := range a {
				if found := difference(a[i], b[i]); found != "" {
					return fmt.Sprintf("[%d]%s", i, found)
				}
			}
			return ""
		}
	case float64:
		if b, ok := b.(float64); ok && math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) {
			return ""
		}
	default:
		if a == b {
			return ""
		}
	}
	return fmt.Sprintf(": %.400s against %.400s", fmt.Sprint(a), fmt.Sprint(b))
}
