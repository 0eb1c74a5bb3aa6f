package run

import (
	"slices"

	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// The roles of a subject.
const (
	Baseline  = "baseline"
	Candidate = "candidate"
	// Deployed is replayed only to be compared with the live decisions.
	Deployed = "deployed"
)

// Whose timing a latency is. A policy without rules takes no time on any clock.
const (
	BuiltinClock  = "built-in engine"
	ExternalClock = "external engine"
	RecordedClock = "recorded"
)

// Subject is something that decides calls: a policy file, an external engine, or the recorded decisions.
type Subject struct {
	Role   string `json:"role"`
	Name   string `json:"name"`
	Digest string `json:"digest"`
	Clock  string `json:"clock"`
	// File and Source are the name and the text of the policy's file, or of the first if it has OtherSources.
	File         string          `json:"file,omitempty"`
	Source       string          `json:"source,omitempty"`
	OtherSources []engine.Source `json:"other_sources,omitempty"`
	// Settings are those that the files were read with.
	Settings engine.Settings `json:"settings,omitzero"`
	// Implied marks the baseline that stands in when none is given.
	Implied bool `json:"implied,omitempty"`
	// Terms is what an external engine has said of itself.
	Terms engine.Terms `json:"terms,omitzero"`

	// Policy decides. For a stored run, Restore sets it; an external engine then cannot be started.
	Policy *policy.Policy `json:"-"`
}

// NewSubject makes a subject of a policy that was read from files.
func NewSubject(role string, p *policy.Policy) *Subject {
	sources := p.Sources()
	return &Subject{
		Role: role, Name: p.Name(), Digest: p.Digest(), Clock: BuiltinClock,
		File: sources[0].File, Source: sources[0].Text, OtherSources: sources[1:], Settings: p.Settings(), Policy: p,
	}
}

// HasSource reports whether the policy was read from a file, so that its rules can be looked at.
func (s *Subject) HasSource() bool { return s.Clock == BuiltinClock }

// Stateful reports whether the subject's decisions may depend on earlier calls.
func (s *Subject) Stateful() bool { return s.Policy.Needs().Session }

func (s *Subject) restore() (err error) {
	switch s.Clock {
	case RecordedClock:
		s.Policy = policy.Recorded()
	case ExternalClock:
		s.Policy = policy.External("", 0) // a command is never taken from stored data
	default:
		first := engine.Source{File: s.File, Text: s.Source}
		s.Policy, err = policy.Restore(s.Settings, append([]engine.Source{first}, s.OtherSources...)...)
	}
	return err
}

// Asks reports whether the subject is known to have ASK among its answers.
func (s *Subject) Asks() bool { return s.Terms.Asks || s.Policy.Terms().Asks }

// Language names the subject's engine. It is empty for woulddeny's own rules.
func (s *Subject) Language() string { return s.Policy.Terms().Language }

// IsCoding reports whether the subject is a coding agent's permission file.
func (s *Subject) IsCoding() bool {
	return slices.Contains([]string{"Claude Code", "Codex", "Gemini CLI"}, s.Language())
}
