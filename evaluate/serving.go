package evaluate

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
)

// The saved verdict of a run that serve is judging lacks the calls that still wait in the stream, and only serve knows
// whether there are any. So whoever wants that verdict asks serve, through a socket in the data folder.

// serveTimeout leaves serve the few seconds that it may wait for its verdict to catch up.
const serveTimeout = 20 * time.Second

// servedVerdict is serve's answer. Both are nil if it has no verdict yet.
type servedVerdict struct {
	Run    *run.Run       `json:"run"`
	Result *report.Result `json:"result"`
}

// AnswerForLiveRun has verdict answer whoever asks this data folder for the result of the run that is being served,
// on some agents' calls, until stop is called.
func (f *Folder) AnswerForLiveRun(
	verdict func(context.Context, run.Scope) (*run.Run, *report.Result),
) (stop func(), err error) {
	return f.Answer(func(ctx context.Context, asker io.ReadWriter) {
		var scope run.Scope
		if json.NewDecoder(asker).Decode(&scope) != nil {
			return
		}
		r, result := verdict(ctx, scope)
		_ = json.NewEncoder(asker).Encode(servedVerdict{Run: r, Result: result}) // without an answer there is no go
	})
}

// ServedResult is the result of a run that serve is judging, on the calls of some agents.
func (f *Folder) ServedResult(ctx context.Context, id string, scope run.Scope) (*report.Result, error) {
	answer, err := f.servedOn(ctx, id, scope)
	return answer.Result, err
}

func (f *Folder) servedOn(ctx context.Context, id string, scope run.Scope) (servedVerdict, error) {
	answer, err := f.askServe(ctx, scope)
	if err != nil {
		return servedVerdict{}, fmt.Errorf("serve does not give its verdict: %w", err)
	}
	if answer.Run == nil || answer.Result == nil || answer.Result.Run != id ||
		!scope.Everyone() && !answer.Result.Filter.Scope().Equal(scope) {
		return servedVerdict{}, fmt.Errorf("serve has no verdict on %s yet; ask again", scope.Words())
	}
	return answer, nil
}

// servedResult is the result of a run that serve is judging.
func (f *Folder) servedResult(ctx context.Context, s *store.Store, r *run.Run, reveal bool) (*report.Result, error) {
	answer, err := f.askServe(ctx, run.Scope{})
	switch {
	case err != nil:
		r.Blockers = []string{"serve does not say whether calls are waiting to be judged: " + err.Error()}
	case answer.Run == nil || answer.Run.ID != r.ID:
		r.Blockers = []string{"serve has no current verdict on this run"}
	case !reveal:
		return answer.Result, nil
	default:
		if r, err = answer.completing(r); err != nil {
			return nil, err
		}
	}
	return evaluateRun(s, r, report.Options{Reveal: reveal})
}

// completing gives the run as serve judged it, with what only the stored one has.
func (v servedVerdict) completing(stored *run.Run) (*run.Run, error) {
	v.Run.Number, v.Run.Subjects = stored.Number, stored.Subjects
	return v.Run, v.Run.RestorePrices()
}

func (f *Folder) askServe(ctx context.Context, scope run.Scope) (answer servedVerdict, err error) {
	ctx, cancel := context.WithTimeout(ctx, serveTimeout)
	defer cancel()
	err = f.Ask(ctx, func(serve io.ReadWriter) error {
		if err := json.NewEncoder(serve).Encode(scope); err != nil {
			return err
		}
		return json.NewDecoder(serve).Decode(&answer)
	})
	return answer, err
}
