package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/running"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/glob"
)

const (
	// mostAgentViews bounds the memory of the views. An agent whose view has gone is counted afresh.
	mostAgentViews = 16
	// agentTimeout is what a gate's time leaves once the verdict has caught up.
	agentTimeout = 3 * time.Second
)

// ErrStillCounting says that an agent's verdict needs a little longer.
var ErrStillCounting = errors.New("the agent's calls are still being counted; ask again")

// An agentView judges the live run on the calls of one agent, or of one rollout's.
type agentView struct {
	scope run.Scope
	// turn is a lock that one can give up waiting for. It guards the rest, and a closed view keeps it.
	turn       chan struct{}
	tally      *running.Tally
	inspection inspection
}

// agentViews has the views that were last asked for, the latest last. It is safe for concurrent use.
type agentViews struct {
	// ctx outlasts a question, so that a long count is done when the question comes again.
	ctx     context.Context
	cancel  context.CancelFunc
	closing sync.WaitGroup

	mu   sync.Mutex
	list []*agentView
}

func newAgentViews() *agentViews {
	ctx, cancel := context.WithCancel(context.Background())
	return &agentViews{ctx: ctx, cancel: cancel}
}

// of gives nil once the views are closed.
func (all *agentViews) of(scope run.Scope, folder *evaluate.Folder) (view *agentView) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.ctx.Err() != nil {
		return nil
	}
	if at := slices.IndexFunc(all.list, func(v *agentView) bool { return v.scope.Equal(scope) }); at >= 0 {
		view = all.list[at]
		all.list = slices.Delete(all.list, at, at+1)
	} else {
		view = &agentView{scope: scope, turn: make(chan struct{}, 1), tally: running.New(folder.Folder)}
	}
	all.list = append(all.list, view)
	if len(all.list) > mostAgentViews {
		all.closing.Go(all.list[0].close)
		all.list = all.list[1:]
	}
	return view
}

func (all *agentViews) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.cancel()
	for _, view := range all.list {
		view.close()
	}
	all.closing.Wait()
}

func (v *agentView) close() {
	v.turn <- struct{}{}
	v.tally.Close()
}

// CoveringAgent is [Service.Covering] on the calls of the agent with exactly this name. What is wrong with the service,
// and records that were lost, count against every agent: nobody knows whose calls are missing.
func (s *Service) CoveringAgent(ctx context.Context, agent string) (*report.Result, error) {
	return s.CoveringScope(ctx, run.Scope{Agents: []string{glob.Escape(agent)}})
}

// coveringFor answers another command on the data folder.
func (s *Service) coveringFor(ctx context.Context, scope run.Scope) (*run.Run, *report.Result) {
	if scope.Everyone() {
		return s.coveringRun(ctx)
	}
	r, result, _ := s.coveringAgents(ctx, scope) // without a result, the command says to ask again
	return r, result
}

// CoveringScope is [Service.CoveringAgent] for all the agents in a scope together.
func (s *Service) CoveringScope(ctx context.Context, scope run.Scope) (*report.Result, error) {
	if scope.Everyone() {
		return s.Covering(ctx), nil
	}
	_, result, err := s.coveringAgents(ctx, scope)
	return result, err
}

// coveringAgents also gives the run as it was judged.
func (s *Service) coveringAgents(ctx context.Context, scope run.Scope) (*run.Run, *report.Result, error) {
	whole, _ := s.coveringRun(ctx)
	view := s.agents.of(scope, s.folder)
	if whole == nil || view == nil {
		return nil, nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	select {
	case view.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ErrStillCounting
	}

	var result *report.Result
	narrowed, done := *whole, make(chan error, 1)
	go func() {
		defer func() { <-view.turn }()
		var err error
		result, err = s.judgeAgent(s.agents.ctx, view, &narrowed)
		done <- err
	}()
	select {
	case err := <-done:
		return &narrowed, result, err
	case <-ctx.Done():
		return nil, nil, ErrStillCounting
	}
}

// judgeAgent narrows a run to the view, and judges it.
func (s *Service) judgeAgent(ctx context.Context, view *agentView, r *run.Run) (*report.Result, error) {
	r.Filter = r.Filter.For(view.scope)
	silence, err := s.Silent(ctx, view.scope, r.Arrived)
	if err != nil {
		return nil, err
	}
	if silence != "" {
		r.Blockers = append(slices.Clone(r.Blockers), silence)
	}
	err = s.folder.With(ctx, func(db *store.Store) error {
		return view.inspection.update(ctx, db, r)
	})
	if err != nil {
		return nil, err
	}
	return view.tally.Result(ctx, r, report.Options{})
}

// Silent says that no agent in a scope has been heard lately, in a window that starts at a time. Otherwise it is empty.
func (s *Service) Silent(ctx context.Context, scope run.Scope, since time.Time) (string, error) {
	lately := "in the window"
	if recent := time.Now().Add(-s.options.Silence); s.options.Silence > 0 && recent.After(since) {
		since, lately = recent, fmt.Sprintf("for over %v", s.options.Silence)
	}
	heard, err := store.Get(ctx, s.folder.Folder, func(db *store.Store) ([]string, error) {
		return db.AgentsHeard(since)
	})
	if err != nil || slices.ContainsFunc(heard, scope.Matcher()) {
		return "", err
	}
	if len(scope.Agents) == 1 && !strings.Contains(scope.Agents[0], "*") {
		return "no call of this agent has arrived " + lately, nil
	}
	return "no call of these agents has arrived " + lately, nil
}
