package codex

import (
	"path"
	"slices"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Approval policies that a session may have been recorded under, beside ApprovalPolicies.
const (
	onFailure = "on-failure"
	// granular asks as on-request does, but its configuration turns some kinds of prompt into refusals.
	granular = "granular"
)

// The sandbox modes that decide otherwise than workspace-write.
const (
	readOnly        = "read-only"
	fullAccess      = "danger-full-access"
	externalSandbox = "external-sandbox"
)

// inModeOf is the policy as it applies in a call's session.
func (p *Policy) inModeOf(call *toolcall.Call) *Policy {
	if call.Extra == "" {
		return p
	}
	recorded, session := toolcall.CodingOf(call.Extra), *p
	// Another agent's modes say nothing of Codex.
	for _, approval := range []string{onRequest, untrusted, never, onFailure, granular} {
		if recorded.PermissionMode == approval && !p.overrides {
			session.approval = approval
		}
	}
	session.sandbox = recorded.SandboxMode
	switch {
	case !isShell(recorded.Shell):
	case path.IsAbs(recorded.Shell):
		session.shells = []string{recorded.Shell}
	default:
		isOther := func(shell string) bool { return path.Base(shell) != recorded.Shell }
		if named := slices.DeleteFunc(slices.Clone(p.shells), isOther); len(named) > 0 {
			session.shells = named
		}
	}
	return &session
}

// hasSandbox reports whether there is one for a command to ask its way out of.
func (p *Policy) hasSandbox() bool { return p.sandbox != fullAccess && p.sandbox != externalSandbox }
