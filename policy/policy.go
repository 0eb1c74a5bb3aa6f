// Package policy loads a policy and decides calls with it, as AG2's TealTiger middleware would.
package policy

import (
	"sync"

	"github.com/woulddeny/woulddeny/internal/rules"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Policy is a loaded policy. It is safe to share.
type Policy struct{ rules *rules.Policy }

// Load reads a YAML or JSON file. A mistake is reported with file, line and fix.
func Load(path string) (*Policy, error) { return wrap(rules.Load(path)) }

// Parse reads the text of a policy. The name appears in errors.
func Parse(name, text string) (*Policy, error) { return wrap(rules.Parse(name, text)) }

func wrap(p *rules.Policy, err error) (*Policy, error) {
	if err != nil {
		return nil, err
	}
	return &Policy{p}, nil
}

// Name is the policy's own name, or else its file's.
func (p *Policy) Name() string { return p.rules.Name }

// Digest follows the policy's meaning, not its layout.
func (p *Policy) Digest() string { return p.rules.Digest }

// Enforcer decides calls in order and remembers each session's budget and rate limits.
// It is safe for concurrent use.
type Enforcer struct {
	mu    sync.Mutex
	rules *rules.Enforcer
}

// NewEnforcer starts with no calls made.
func (p *Policy) NewEnforcer(mode toolcall.Mode) *Enforcer {
	return &Enforcer{rules: rules.NewEnforcer(p.rules, mode)}
}

// Decide judges a recorded call and its result. It fails on a call that is not a valid record.
func (e *Enforcer) Decide(call toolcall.Call) (toolcall.Decision, error) {
	record, err := call.MarshalJSON()
	if err == nil {
		call, err = toolcall.Parse(string(record))
	}
	if err != nil {
		return toolcall.Decision{}, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.rules.Decide(&call), nil
}
