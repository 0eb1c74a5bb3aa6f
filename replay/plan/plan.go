// Package plan loads the files that a user names for a run.
package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Plan is a run as a user asks for it, by the names of files.
type Plan struct {
	// Candidates are policies, each of which is a file, a folder, or several with commas between.
	Candidates []string
	// Baseline is a policy, "recorded", or empty to allow everything.
	Baseline   string
	Deployed   string
	Thresholds string
	// Prices is a file, or empty.
	Prices   string
	Mode     string
	Filter   run.Filter
	Command  string
	Settings engine.Settings
	Drills   bool
	// WithoutPayloads is as in Run.
	WithoutPayloads bool
	// Accept has ids of findings, besides those in the thresholds.
	Accept []string
	// EngineTimeout is how long an external engine may take over a batch.
	EngineTimeout time.Duration
}

// Run loads every file of the plan, so that a mistake in one stops the run before any work.
func (p Plan) Run() (*run.Run, error) {
	if len(p.Candidates) == 0 {
		return nil, errors.New(
			"name the policy to judge with --candidate FILE; `woulddeny init TRAFFIC` writes a first one")
	}
	mode, err := hint.OneOf("mode", cmp.Or(p.Mode, "monitor"), "monitor", "enforce")
	if err != nil {
		return nil, err
	}
	r := run.New()
	r.Mode, r.Filter, r.Command = toolcall.Mode(strings.ToUpper(mode)), p.Filter, p.Command

	var mistakes []error
	add := func(role, name string) {
		subject, err := p.loadSubject(role, name)
		if err == nil && role == run.Candidate && len(mistakes) == 0 {
			subject.Policy, err = subject.Policy.Replacing(r.Subjects[0].Policy)
		}
		if err != nil {
			mistakes = append(mistakes, err)
			return
		}
		subject.Settings = subject.Policy.Settings()
		r.Add(subject)
	}
	add(run.Baseline, p.Baseline)
	for _, name := range p.Candidates {
		add(run.Candidate, name)
	}
	if p.Deployed != "" {
		add(run.Deployed, p.Deployed)
	}
	r.PriceList, err = run.LoadPrices(p.Prices)
	mistakes = append(mistakes, err)
	r.Thresholds, err = thresholds.Load(p.Thresholds, defaultsFor(&r.Question))
	r.Drills, r.WithoutPayloads = p.Drills, p.WithoutPayloads
	if err == nil {
		r.Thresholds.Accept = append(r.Thresholds.Accept, p.Accept...)
	}
	return r, errors.Join(append(mistakes, err)...)
}

func (p Plan) loadSubject(role, name string) (*run.Subject, error) {
	command, external := strings.CutPrefix(name, "exec:")
	switch {
	case role == run.Baseline && name == "":
		implied := run.NewSubject(role, policy.AllowAll())
		implied.Implied = true
		return implied, nil
	case role == run.Baseline && strings.EqualFold(name, run.RecordedClock):
		return withoutSource(role, run.RecordedClock, policy.Recorded()), nil
	case external && command != "":
		engine := policy.External(command, cmp.Or(p.EngineTimeout, time.Minute))
		return withoutSource(role, run.ExternalClock, engine), nil
	}
	return p.LoadFiles(role, name)
}

// LoadFiles reads one of the plan's policies, and names it as reports do.
func (p Plan) LoadFiles(role, name string) (*run.Subject, error) {
	loaded, err := policy.Load(name, policy.WithSettings(p.Settings))
	if err != nil {
		return nil, err
	}
	subject := run.NewSubject(role, loaded)
	if loaded.Terms().Language != "" { // only woulddeny's own rules can state a name
		subject.Name = nameAmong(name, append([]string{p.Baseline, p.Deployed}, p.Candidates...))
	}
	return subject, nil
}

func withoutSource(role, clock string, p *policy.Policy) *run.Subject {
	return &run.Subject{Role: role, Name: p.Name(), Digest: p.Digest(), Clock: clock, Policy: p}
}

// Engine is the plan's external engine with that digest, or nil.
func (p Plan) Engine(digest string) *policy.Policy {
	for _, name := range append([]string{p.Baseline, p.Deployed}, p.Candidates...) {
		if !strings.HasPrefix(name, "exec:") {
			continue
		}
		if s, err := p.loadSubject(run.Candidate, name); err == nil && s.Digest == digest {
			return s.Policy
		}
	}
	return nil
}

// defaultsFor says which thresholds suit the candidates.
func defaultsFor(q *run.Question) thresholds.Defaults {
	asks := slices.ContainsFunc(q.Subjects, func(s *run.Subject) bool { return s.Role == run.Candidate && s.Asks() })
	if q.IsCoding() {
		return thresholds.Defaults{Preset: "coding", Asks: asks}
	}
	return thresholds.Defaults{Preset: "staging", Asks: asks}
}
