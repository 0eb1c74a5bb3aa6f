package builtin

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/python/pytext"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

// inAG2 are the options of a rule type that TealTiger has. Any other type goes beyond it.
type inAG2 interface {
	// ag2Arguments are those of the GovernancePolicy method that has the type's name.
	ag2Arguments() []string
}

// extended are options that can use more than TealTiger's form of the rule has.
type extended interface{ beyondAG2(p *Policy) []string }

// BeyondAG2 names what the policy uses that TealTiger does not have.
func (p *Policy) BeyondAG2() []string {
	var features []string
	for _, r := range p.rules {
		if _, ok := r.Options.(inAG2); !ok {
			features = with(features, r.Type)
		}
		if r.Asks {
			features = with(features, askSetting)
		}
		if r.Agents != nil {
			features = with(features, "agents")
		}
		if o, ok := r.Options.(extended); ok {
			features = with(features, o.beyondAG2(p)...)
		}
	}
	return features
}

// ExportedAs is the policy's live_digest.
func (p *Policy) ExportedAs() string { return p.liveDigest }

const ag2Program = `from ag2.extensions.tealtiger import GovernancePolicy, TealTigerMiddleware


def make_governance(mode: str = "MONITOR") -> TealTigerMiddleware:
    governance = TealTigerMiddleware(
        policies=[
%s        ],
        mode=mode,
%s        cost_per_call=%s,
    )
%s    return governance
`

// Export writes the Python that enforces the policy with TealTiger, which is the only target.
func (p *Policy) Export(target string) (string, error) {
	if _, err := hint.OneOf("target", target, "ag2"); err != nil {
		return "", err
	}
	if p.needs.Costs {
		return "", fmt.Errorf("TealTiger's budgets spend cost_per_call; remove %s", recordedSetting)
	}
	if beyond := p.BeyondAG2(); beyond != nil {
		return "", fmt.Errorf("TealTiger cannot enforce %s; remove that, or enforce with `woulddeny proxy`",
			strings.Join(beyond, ", "))
	}
	var out, policies, budget, freezes strings.Builder
	for _, r := range p.rules {
		arguments := r.Options.(inAG2).ag2Arguments()
		switch r.kind {
		case frozenAgentsType:
			for _, agent := range arguments {
				fmt.Fprintf(&freezes, "    governance.freeze(%s)\n", agent)
			}
		case budgetLimitType:
			fmt.Fprintf(&budget, "        %s,\n", arguments[0])
		default:
			fmt.Fprintf(&policies, "            GovernancePolicy.%s(%s),\n", r.Type, strings.Join(arguments, ", "))
		}
	}
	fmt.Fprintf(&out, "# Policy %s, digest %s.\n", human.Printable(p.name), p.digest)
	for _, note := range p.ag2Notes() {
		fmt.Fprintf(&out, "# %s\n", note)
	}
	fmt.Fprintf(&out, ag2Program, &policies, &budget, python(p.costPerCall), &freezes)
	if p.global || !p.needs.Session {
		out.WriteString("\n\ngovernance = make_governance()\n")
	}
	return out.String(), nil
}

func (p *Policy) ag2Notes() []string {
	var notes []string
	if p.needs.Session && !p.global {
		notes = append(notes,
			"The scope is session, which needs one middleware object per session: call make_governance() for each.")
	}
	for _, t := range ruleTypes {
		if t.newerAG2 && slices.ContainsFunc(p.rules, func(r *rule) bool { return r.kind == t }) {
			notes = append(notes, t.name+" needs an AG2 newer than 1.0.3.")
		}
	}
	if p.usesBuiltin || p.ownDetectors != nil {
		notes = append(notes, "AG2 scans with its own patterns, not the policy's. "+
			"Export it again and check that, to judge what will really run.")
	}
	return notes
}

// python writes a value as a Python literal.
func python(value any) string {
	data, _ := json.Marshal(value) // strings, numbers and lists of them
	return string(pytext.AppendRepr(nil, jsontree.Parse(string(data))))
}

func keyword(name string, value any) string { return name + "=" + python(value) }
