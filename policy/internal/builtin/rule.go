package builtin

import (
	"bytes"
	"encoding/json"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

// ruleTypes are the types that a policy can list under rules, in alphabetical order.
var ruleTypes = []*ruleType{
	argRangeType,
	argValidationType,
	celType,
	costLimitType,
	destinationType,
	originType,
	outputScanType,
	piiBlockType,
	injectionBlockType,
	rateLimitType,
	secretDetectionType,
	allowlistType,
	blocklistType,
}

type ruleType struct {
	name string
	// risk is the score of its denials.
	risk  int
	keys  []key
	parse func(p *Policy, fields yamlfile.Map) options
	// scoped says that the policy's scope changes what the rule does.
	scoped bool
	// late says that the rule is asked after the others that precede the call.
	late bool
	// newerAG2 says that AG2 1.0.3 lacks the rule, and a later one has it.
	newerAG2 bool
	// afterCall says that the rule acts once the call has run, which is too late to ask.
	afterCall bool
}

// allKeys are the type's own, and those that rules have in common.
func (t *ruleType) allKeys() []key {
	all := []key{{name: "type", schema: oneOf(t.name), required: true}}
	if !t.afterCall {
		all = append(all, key{name: "action", schema: oneOf("deny", "ask")})
	}
	if !t.afterCall && !t.scoped {
		all = append(all, key{name: "agents", schema: texts()})
	}
	return append(all, t.keys...)
}

// A rule's JSON goes into the digest, so the exported fields of a rule and of its options must stay as they are.
type rule struct {
	Type    string
	Options options
	// Asks says that a person must approve the calls that the rule matches, which it would otherwise deny.
	Asks bool `json:",omitempty"`
	// Agents, if set, are the only ones whose calls the rule looks at.
	Agents glob.Set `json:",omitempty"`

	// id is the type, then the tool pattern and a number where they are needed to tell rules apart.
	id   string
	file string
	line int
	kind *ruleType
}

// options are the settings of a rule. Most are also a checker. The other interfaces that they can implement are here
// and in lint.go, explain.go, describe.go, ag2.go and edit.go.
type options interface {
	needs() engine.Needs
	// phrases are the settings in short, for a comparison of two policies.
	phrases() []string
}

// A checker looks at a call before it runs. Rate limits and output scans have stages of their own.
type checker interface {
	// bind prepares the rule for one reader.
	bind(r *reader) check
	// reads shows what the rule looks at in a session's first call.
	reads(call *toolcall.Call, masker *mask.Masker) string
}

// A check looks at its reader's current call.
type check func(state engine.State) finding

// A finding is a rule's answer. The zero value lets the call pass.
type finding struct {
	codes, paths, classes []string
	// origin and originCall are those of the match.
	origin     string
	originCall int
	// unknown says why the rule could not be evaluated.
	unknown string
	// overran says that the rule passed a limit on its work.
	overran bool
}

// What a rule can find missing from a record.
const (
	noArguments = "the call has no recorded arguments"
	noResult    = "the call has no recorded result"
	noAgent     = "the call has no agent"
	noServer    = "the call has no server"
	noTime      = "the call has no time"
	noClaims    = "the call has no claims"
	noPrincipal = "the call has no principal"
	noSession   = history.NoSession
	sampled     = history.Sampled
	outOfOrder  = history.OutOfOrder
)

// forSomeTools are options that can limit a rule to the tools that match a pattern.
type forSomeTools interface{ tool() *glob.Pattern }

// titled are options that add to the rule's ID.
type titled interface{ title() string }

// tool is the pattern of the tools that the rule applies to, or nil for all.
func (r *rule) tool() *glob.Pattern {
	if limited, ok := r.Options.(forSomeTools); ok {
		return limited.tool()
	}
	return nil
}

func (r *rule) appliesTo(tool string) bool {
	if d, ok := r.Options.(*destinations); ok {
		return d.Tools.Admits(tool)
	}
	if o, ok := r.Options.(*origins); ok {
		return o.looksAt(tool)
	}
	return r.tool() == nil || r.tool().Match(tool)
}

// toolPatterns are the patterns of tool names that the rule mentions.
func (r *rule) toolPatterns() glob.Set {
	switch o := r.Options.(type) {
	case *toolList:
		return o.Patterns
	case *destinations:
		return o.Tools
	case *origins:
		return o.Tools
	}
	if tool := r.tool(); tool != nil {
		return glob.Set{*tool}
	}
	return nil
}

// match is how a decision names the rule.
func (r *rule) match(codes, paths []string) toolcall.Match {
	return toolcall.Match{Rule: r.id, ReasonCodes: codes, Paths: paths, File: r.file, Line: r.line}
}

// phrases are the rule's settings in short.
func (r *rule) phrases() []string {
	var all []string
	if r.Asks {
		all = append(all, askSetting)
	}
	for _, agent := range r.Agents {
		all = append(all, "agent "+agent.String())
	}
	return append(all, r.Options.phrases()...)
}

// forItsAgents keeps a check from looking at other agents' calls.
func (r *rule) forItsAgents(reader *reader, own check) check {
	if r.Agents == nil {
		return own
	}
	return func(state engine.State) finding {
		agent := reader.call.Agent
		if agent != "" && !r.Agents.Match(agent) {
			return finding{}
		}
		found := own(state)
		if agent == "" && found.codes != nil {
			return finding{unknown: noAgent}
		}
		return found
	}
}

const askSetting = "action: ask"

// sameMeaning reports whether two rules decide alike.
func (r *rule) sameMeaning(other *rule) bool {
	ours, _ := json.Marshal(r) // both went into a digest already
	theirs, _ := json.Marshal(other)
	return bytes.Equal(ours, theirs)
}
