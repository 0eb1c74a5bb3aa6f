package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/render"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/server/webguard"
	"github.com/woulddeny/woulddeny/thresholds"
)

// verdictAnswer is the body of /v1/verdict and of the gates.
type verdictAnswer struct {
	Verdict  thresholds.Verdict `json:"verdict"`
	Reason   string             `json:"reason"`
	Breaks   string             `json:"breaks,omitempty"`
	Stops    string             `json:"stops,omitempty"`
	Costs    string             `json:"costs,omitempty"`
	Run      string             `json:"run,omitempty"`
	Digest   string             `json:"digest,omitempty"`
	Agent    string             `json:"agent,omitempty"`
	Rollout  string             `json:"rollout,omitempty"`
	Position uint64             `json:"position"`
	Calls    int64              `json:"calls"`
	Sessions int64              `json:"sessions"`
	JudgedAt time.Time          `json:"judged_at,omitzero"`
	Troubles []string           `json:"troubles"`
}

// current is the live run's result, or nil. It waits for the latest calls only where a go is at stake, or where a
// rollback has been made or lifted since the last look.
func (s *server) current(ctx context.Context) *report.Result {
	result := s.live.Latest()
	if result == nil || !report.AnyGo(result) && s.knowsOfRollback(ctx, result) {
		return result
	}
	return s.live.Covering(ctx)
}

// currentFor is current on some agents' calls. It is nil while those are being counted.
func (s *server) currentFor(ctx context.Context, scope run.Scope) *report.Result {
	if scope.Everyone() {
		return s.current(ctx)
	}
	result, _ := s.live.CoveringScope(ctx, scope)
	return result
}

// candidates are the policies that the live run judges.
func (s *server) candidates() (all []*run.Subject) {
	for _, subject := range cmp.Or(s.live.Current(), new(run.Run)).Subjects {
		if subject.Role == run.Candidate {
			all = append(all, subject)
		}
	}
	return all
}

func (s *server) knowsOfRollback(ctx context.Context, result *report.Result) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	states, _ := s.rollouts.States(ctx) // if they cannot be read, there is nothing newer to wait for
	return !slices.ContainsFunc(states, func(state rollout.State) bool {
		return !state.Since.Before(result.Judged) && len(state.Rollbacks()) > 0
	})
}

func (s *server) remember(context.Context) error {
	s.history.Add(time.Now(), s.live.Counts.Accepted.Load(), s.live.Latest())
	return nil
}

// wantedAgent is empty if the request is about all agents. A query that may have been meant to name one is refused,
// or a deployment could pass on the traffic of others.
func wantedAgent(r *http.Request) (string, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errBadRequest, err)
	}
	agents, named := query["agent"]
	if named && (len(agents) > 1 || agents[0] == "" || !utf8.ValidString(agents[0])) {
		return "", fmt.Errorf("%w: agent= takes the name of one agent", errBadRequest)
	}
	return query.Get("agent"), nil
}

// liveResult is that of the request's agent or, if it names none, what whole gives. It may be nil.
func (s *server) liveResult(r *http.Request, whole func(context.Context) *report.Result) (*report.Result, error) {
	agent, err := wantedAgent(r)
	if err != nil {
		return nil, err
	}
	if agent == "" {
		return whole(r.Context()), nil
	}
	return s.live.CoveringAgent(r.Context(), agent)
}

// verdict is that of the candidate with the wanted name or digest, or of the worst one if none is wanted.
func (s *server) verdict(r *http.Request, whole func(context.Context) *report.Result) verdictAnswer {
	result, err := s.liveResult(r, whole)
	answer := s.verdictIn(result, err, wantedCandidate(r))
	answer.Agent = r.URL.Query().Get("agent")
	return answer
}

// verdictIn takes a result, which may be nil, or the reason why there is none.
func (s *server) verdictIn(result *report.Result, err error, wanted string) verdictAnswer {
	answer := verdictAnswer{Verdict: thresholds.Inconclusive, Troubles: s.live.Troubles()}
	if err != nil {
		answer.Reason = "There is no verdict: " + err.Error() + "."
		return answer
	}
	if result == nil {
		answer.Reason = "There is no verdict yet."
		return answer
	}
	answer.Run = result.Run
	answer.Position = result.Position
	answer.JudgedAt = result.Judged
	answer.Calls = result.Traffic.Calls
	answer.Sessions = result.Traffic.Sessions
	for _, c := range result.Candidates {
		if wanted == c.Name || wanted == c.Digest || wanted == "" && c.Verdict == result.Verdict {
			answer.Verdict = c.Verdict
			answer.Reason = c.Name + ": " + c.Reason
			answer.Digest, answer.Breaks, answer.Stops, answer.Costs = c.Digest, c.Breaks, c.Stops, c.Costs
			return answer
		}
	}
	answer.Reason = "No candidate has that name or digest."
	return answer
}

func wantedCandidate(r *http.Request) string { return r.URL.Query().Get("candidate") }

func (s *server) getVerdict(w http.ResponseWriter, r *http.Request) {
	webguard.JSON(w, http.StatusOK, s.verdict(r, s.current))
}

func (s *server) getRuns(w http.ResponseWriter, r *http.Request) error {
	runs, err := s.folder.Runs(r.Context())
	if err != nil {
		return err
	}
	webguard.JSON(w, http.StatusOK, runs)
	return nil
}

func (s *server) getReport(w http.ResponseWriter, r *http.Request) error {
	format, err := render.Formats().Named(cmp.Or(r.URL.Query().Get("format"), "json"))
	if err != nil {
		webguard.Fail(w, http.StatusBadRequest, err)
		return nil
	}
	result, err := s.result(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", format.MediaType)
	return render.Write(w, result, format.Name, render.Options{})
}

// result is that of the run in the request's path, or else of the live run.
func (s *server) result(r *http.Request) (*report.Result, error) {
	if name := r.PathValue("run"); name != "" {
		if agent, err := wantedAgent(r); agent != "" || err != nil {
			return nil, fmt.Errorf("%w: only the live run has a report for each agent, at /v1/report", errBadRequest)
		}
		return s.folder.Result(r.Context(), name, false)
	}
	result, err := s.liveResult(r, s.current)
	if err != nil {
		return nil, err
	}
	if result == nil {
		return nil, store.ErrNoRun
	}
	// The last step may not be in the folder yet. If that fails, a go has been lowered for it already.
	_ = s.saveRollbacks(r.Context())
	return s.folder.WithRollouts(r.Context(), result)
}
