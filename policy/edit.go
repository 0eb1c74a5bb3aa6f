package policy

import (
	"fmt"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// Editor proposes edits, and is nil if the policy's language has none.
func (p *Policy) Editor() engine.Editor {
	editor, _ := p.engine.(engine.Editor)
	return editor
}

// Edited makes the edits in the policy's text and loads that, so that what is replayed is what can be written.
func (p *Policy) Edited(edits ...engine.Edit) (*Policy, error) {
	if p.Editor() == nil {
		return nil, fmt.Errorf("%s cannot be edited", p.Name())
	}
	sources, err := p.Editor().Rewrite(edits)
	if err != nil {
		return nil, err
	}
	return Restore(p.settings, sources...)
}
