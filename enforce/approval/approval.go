// Package approval finds the GO that lets a policy be enforced.
package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/textfile"
	"github.com/woulddeny/woulddeny/replay/demo"
	"github.com/woulddeny/woulddeny/thresholds"
)

const maxReportBytes = 256 << 20

// DefaultAge is how long a GO lasts, unless the user says otherwise.
const DefaultAge = 24 * time.Hour

// Approval is a GO, and where it came from.
type Approval struct {
	Run, Scope, TrafficDigest string
	Judged                    time.Time
	// Position is the last arrival that it covers, if it is a live run's that serve is still judging.
	Position uint64
	// CostCeiling is the cost above which a session would have been unusual in that traffic.
	CostCeiling float64
	// Thresholds names those that were met, and Unmeasured their checks on what the traffic does not record.
	Thresholds string
	Unmeasured []string
	// DeniedTools are those of which the policy would deny a call of that traffic, or ask about one.
	DeniedTools []string
}

func (a Approval) String() string {
	text := fmt.Sprintf("GO in run %s on %s, traffic %s", a.Run, a.Scope, a.TrafficDigest)
	if a.Thresholds != "" {
		text += ", thresholds: " + a.Thresholds
	}
	if a.Unmeasured != nil {
		text += " (not measured: " + strings.Join(a.Unmeasured, ", ") + ")"
	}
	return text
}

// Request says what is to be enforced.
type Request struct {
	Digest string
	// Scope, unless it has everyone, asks for a GO on the calls of those agents alone.
	Scope run.Scope
	// Agents are those whose calls the policy will meet, as far as that is known.
	Agents []report.Agent
	// Restart says that a person is starting a rollout with the policy, which lifts its rollback.
	Restart bool
	// Limits, if set, must be met as well as the thresholds by which the traffic was judged.
	Limits *thresholds.Thresholds
	// AnyVerdict asks only what the latest run saw of the policy, for someone who goes on without a GO.
	AnyVerdict bool
}

// Source is where to look for a GO: in a JSON report or, without one, in a data folder.
type Source struct {
	ReportFile string
	// Folder is used if it is open already, and otherwise DataDir.
	Folder  *evaluate.Folder
	DataDir string
	// Command names this program to another that finds the folder taken.
	Command string
	// MaxAge is how long a GO lasts. Zero is for ever.
	MaxAge time.Duration
}

// Find gives the GO that covers a request, or says how to get one.
func (s Source) Find(ctx context.Context, request Request) (Approval, error) {
	found, err := s.find(ctx, request)
	if err == nil && !request.AnyVerdict && s.MaxAge > 0 && time.Since(found.Judged) > s.MaxAge {
		err = fmt.Errorf("the %s is from %s, which is too long ago; check again, or raise --approval-age",
			found, found.Judged.Format(time.DateTime))
	}
	if errors.As(err, new(shortfall)) {
		return Approval{}, fmt.Errorf("%w.\nGather more evidence, or choose other limits with --thresholds; "+
			"--force REASON overrides", err)
	}
	if err != nil {
		check := "woulddeny check TRAFFIC --candidate POLICY"
		for _, pattern := range request.Scope.Agents {
			check += " --agent '" + pattern + "'"
		}
		return Approval{}, fmt.Errorf("the policy has no GO: %w.\nGet one with `%s` on this --data folder, "+
			"or pass its JSON report as --approval; --force REASON overrides", err, check)
	}
	return found, nil
}

func (s Source) find(ctx context.Context, request Request) (_ Approval, err error) {
	if s.Folder == nil && (s.ReportFile == "" || store.Exists(s.DataDir)) {
		if s.Folder, err = evaluate.OpenExisting(ctx, s.DataDir, s.Command); err != nil {
			return Approval{}, err
		}
		defer func() { err = errors.Join(err, s.Folder.Close()) }()
	}
	if s.ReportFile != "" {
		return s.inFile(ctx, request)
	}
	return s.inFolder(ctx, request)
}

// inFile heeds the data folder's rollbacks, if there is a folder.
func (s Source) inFile(ctx context.Context, request Request) (Approval, error) {
	text, err := textfile.Read(s.ReportFile, maxReportBytes)
	if err != nil {
		return Approval{}, err
	}
	result := new(report.Result)
	if json.Unmarshal([]byte(text), result) != nil || result.Schema != report.Schema {
		return Approval{}, fmt.Errorf("%s is not a JSON report of `woulddeny check`", s.ReportFile)
	}
	result.Judged = cmp.Or(result.Judged, result.Created)
	if s.Folder != nil {
		remarks, err := store.Get(ctx, s.Folder.Folder, (*store.Store).Remarks)
		if err != nil {
			return Approval{}, err
		}
		result = report.Standing(result, nil, remarks.Rollbacks)
	}
	if err := request.ownAgents(result); err != nil {
		return Approval{}, err
	}
	found, err := request.in(result)
	if err != nil || request.Limits == nil {
		return found, err
	}
	return request.metInFile(result, found)
}

// inFolder asks the latest run that judged the policy. An older live run may have seen later calls, so it has a say.
func (s Source) inFolder(ctx context.Context, request Request) (Approval, error) {
	runs, err := s.Folder.RunsWithCandidate(ctx, request.Digest)
	if err != nil {
		return Approval{}, err
	}
	var found Approval
	var agreeing []*run.Run
	whyNone := fmt.Errorf("no stored run has judged this exact policy (digest %s)", request.Digest)
	for _, r := range runs {
		asked, standing := whyNone == nil, r.Live && r.Stale == ""
		if r.Command == demo.Command || asked && !standing {
			continue
		}
		result, err := s.resultOf(ctx, r, request.Scope)
		if err != nil {
			return Approval{}, err
		}
		if err := request.ownAgents(result); err != nil { // what it says, for or against, is about others
			if !asked {
				whyNone = err
			}
			continue
		}
		if asked && outdated(r, result, found) {
			continue
		}
		another, err := request.in(result)
		if errors.Is(err, errBeforeRollback) { // a live run may know better
			if !asked {
				whyNone = err
			}
			continue
		}
		if err != nil {
			return Approval{}, err
		}
		if request.AnyVerdict {
			return another, nil
		}
		if r.Live && r.State == "" {
			return Approval{}, fmt.Errorf("run %s does not say whether its serve stopped with calls waiting; "+
				"start serve again", r.ID)
		}
		if r.BeingServed() {
			another.Position = result.Position
		}
		found, whyNone, agreeing = another, nil, append(agreeing, r)
	}
	if whyNone != nil || request.Limits == nil {
		return found, whyNone
	}
	return s.metInFolder(ctx, request, agreeing)
}

// resultOf narrows a run to the scope if it can, which takes the serve that is judging it.
func (s Source) resultOf(ctx context.Context, r *run.Run, scope run.Scope) (*report.Result, error) {
	if r.BeingServed() && !scope.Everyone() {
		return s.Folder.ServedResult(ctx, r.ID, scope)
	}
	return s.Folder.Result(ctx, r.ID, false)
}

// ownAgents refuses a result that counts agents outside the scope, whose calls could drown out those inside it.
func (q Request) ownAgents(result *report.Result) error {
	if q.Scope.Everyone() || result.Filter.Scope().Equal(q.Scope) {
		return nil
	}
	inScope := q.Scope.Matcher()
	outside := func(agent report.Agent) bool { return !inScope(agent.Name) }
	if len(result.Traffic.Agents) == 0 || slices.ContainsFunc(result.Traffic.Agents, outside) {
		return fmt.Errorf("run %s did not judge the calls of %s on their own", result.Run, q.Scope.Words())
	}
	return nil
}

// leavesOut reports whether a filter drops any of the scope's calls.
func (q Request) leavesOut(filter run.Filter) bool {
	if filter.Scope().Equal(q.Scope) {
		filter = filter.For(run.Scope{})
	}
	return filter.Any()
}

// outdated reports whether a live run ended before a later GO, and without a NO-GO.
func outdated(live *run.Run, result *report.Result, later Approval) bool {
	return !live.BeingServed() && result.Verdict != thresholds.NoGo && live.Looked.Before(later.Judged)
}

var errBeforeRollback = errors.New(report.OutdatedByRollback)

// in accepts a GO for the policy that is on all the scope's traffic, has bounds, and covers the agents.
func (q Request) in(result *report.Result) (Approval, error) {
	at := slices.IndexFunc(result.Candidates, func(c report.Candidate) bool { return c.Digest == q.Digest })
	if at < 0 {
		return Approval{}, fmt.Errorf("run %s did not judge this exact policy (digest %s)", result.Run, q.Digest)
	}
	candidate := result.Candidates[at]
	verdict := candidate.Verdict
	if q.Restart && candidate.RolledBack != nil {
		verdict = candidate.RolledBack.Otherwise
	}
	switch uncovered := q.uncovered(result, candidate); {
	case q.AnyVerdict:
	case result.Command == demo.Command:
		return Approval{}, fmt.Errorf("run %s is the demo, on synthetic traffic", result.Run)
	case verdict == thresholds.Inconclusive && slices.Contains(candidate.Blockers, report.OutdatedByRollback):
		return Approval{}, fmt.Errorf("run %s does not count: %w", result.Run, errBeforeRollback)
	case verdict != thresholds.Go:
		reason := strings.TrimSuffix(candidate.Reason, ".")
		return Approval{}, fmt.Errorf("the verdict of run %s is %s: %s", result.Run, candidate.Verdict, reason)
	case q.leavesOut(result.Filter):
		return Approval{}, fmt.Errorf("run %s counted only part of the traffic (%s)", result.Run, result.Filter)
	case result.Thresholds.Confidence == 0:
		return Approval{}, fmt.Errorf("run %s had confidence bounds off", result.Run)
	case uncovered != nil:
		return Approval{}, fmt.Errorf("run %s has no call of the agent %s", result.Run, human.List(uncovered, 5))
	}
	return Approval{
		Run:           result.Run,
		Scope:         result.Scope(),
		TrafficDigest: result.Traffic.Digest,
		Judged:        result.Judged,
		CostCeiling:   candidate.CostCeiling,
		Thresholds:    result.Thresholds.Title(),
		Unmeasured:    unmeasured(candidate),
		DeniedTools:   deniedTools(candidate),
	}, nil
}

// uncovered names the requested agents that made none of the result's calls.
// Traffic that names no agent at all may be anyone's, so it covers them all.
func (q Request) uncovered(result *report.Result, candidate report.Candidate) (names []string) {
	covered := map[string]bool{}
	for _, agent := range result.Traffic.Agents {
		covered[agent.Key] = true
	}
	if result.Traffic.Agents == nil { // a stored report may have its agents only in this breakdown
		for _, row := range candidate.ByAgent {
			covered[report.AgentKey(strings.TrimPrefix(row.Name, report.NoName))] = true
		}
	}
	delete(covered, "")
	for _, agent := range q.Agents {
		if agent.Key != "" && len(covered) > 0 && !covered[agent.Key] {
			names = append(names, agent.Name)
		}
	}
	return names
}
