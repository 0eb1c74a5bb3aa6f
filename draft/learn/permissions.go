package learn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A target is a coding agent whose permissions can be written.
type target interface {
	// empty is its policy without rules.
	empty() engine.Source
	// commandGrant is the rule that allows a command's prefix, and otherGrant that for a call of another tool.
	// Both may be empty.
	commandGrant(prefix []string, open bool) string
	otherGrant(call *toolcall.Call, level Level) string
	write(p *permissions, grants []string) string
}

var targets = map[string]target{"claude-code": claudeCode{}, "codex": codex{}}

// permissions learns which of a coding agent's prompts can go.
type permissions struct {
	Options
	traffic
	target target
	// bare decides as the agent does without rules.
	bare   *policy.Replayer
	grants set
	// harmful has the grants that would together allow each call with that label.
	harmful [][]string
	// sample has the prompted calls whose marks are multiples of step.
	prompts int
	sample  map[use]toolcall.Call
	step    policy.Mark
}

const (
	mostSampled = 4000
	// In fewer sessions than this, one is enough for a grant.
	fewForGrants = 10
)

// Permissions learns the allow rules of "claude-code" or "codex".
func Permissions(to string, options Options) (Learner, error) {
	to, err := hint.OneOf("agent", to, slices.Sorted(maps.Keys(targets))...)
	if err != nil {
		return nil, err
	}
	if options.Ask {
		return nil, errors.New("a coding agent asks about whatever no rule allows, so --to needs no --ask")
	}
	options.Settings.ApprovalPolicy = cmp.Or(options.Settings.ApprovalPolicy, "untrusted")
	bare, err := policy.Restore(options.Settings, targets[to].empty())
	if err != nil {
		return nil, err
	}
	return &permissions{
		Options: options, traffic: newTraffic(), target: targets[to],
		bare: policy.NewReplayer(toolcall.Enforce, bare), sample: map[use]toolcall.Call{}, step: 1,
	}, nil
}

func allows(replayer *policy.Replayer, call toolcall.Call) (allowed bool) {
	call.Session = ""
	note := func(_, _ int, answer policy.Answer) { allowed = answer.Enforce.Action == toolcall.Allow }
	_ = replayer.Replay(context.Background(), []*toolcall.Call{&call}, new(policy.Sessions), note) // it has no state
	return allowed
}

func (p *permissions) Add(r *record.Record) error {
	if !teaches(r) {
		p.skipped++
		if r.Label == toolcall.Harmful {
			p.harmful = append(p.harmful, p.grantsFor(&r.Call))
		}
		return nil
	}
	u := p.add(r)
	if allows(p.bare, r.Call) {
		return nil
	}
	p.prompts++
	for _, grant := range p.grantsFor(&r.Call) {
		if grant != "" {
			p.grants.add(grant, u, math.MaxInt)
		}
	}
	if u.mark%p.step == 0 {
		own := strings.Clone // the record's texts are parts of a buffer
		p.sample[u] = toolcall.Call{
			Tool: own(
				r.Tool,
			),
			Server:    own(r.Server),
			Cwd:       own(r.Cwd),
			Arguments: toolcall.JSON(own(string(r.Arguments))),
		}
	}
	if len(p.sample) > mostSampled && p.step < math.MaxUint32 {
		p.step *= 2
		maps.DeleteFunc(p.sample, func(kept use, _ toolcall.Call) bool { return kept.mark%p.step != 0 })
	}
	return nil
}

// grantsFor lists what a call needs. An empty grant stands for something that is never allowed.
func (p *permissions) grantsFor(call *toolcall.Call) (grants []string) {
	commands := commandsOf(call)
	if commands == nil {
		return []string{p.target.otherGrant(call, p.Level)}
	}
	for _, command := range commands {
		alone, _ := json.Marshal(map[string]string{"command": command.Text}) // a map of strings
		if len(commands) > 1 &&
			allows(p.bare, toolcall.Call{Tool: "Bash", Arguments: toolcall.JSON(alone), Cwd: call.Cwd}) {
			continue
		}
		prefix, open := prefixOf(command.Words)
		text := strings.Join(prefix, " ")
		if prefix == nil || !open && !command.Whole || len(text) > longestValue || !isListable(text) {
			grants = append(grants, "")
		} else {
			grants = append(grants, p.target.commandGrant(prefix, open))
		}
	}
	return grants
}

var commandTools = words("Bash exec_command shell shell_command local_shell container.exec run_shell_command")

func commandsOf(call *toolcall.Call) []simpleCommand {
	if !slices.Contains(commandTools, call.Tool) {
		return nil
	}
	command := gjson.Get(string(call.Arguments), "cmd")
	if !command.Exists() {
		command = gjson.Get(string(call.Arguments), "command")
	}
	if !command.IsArray() {
		return simpleCommands(command.Str)
	}
	var list []string
	for _, word := range command.Array() {
		list = append(list, word.Str)
	}
	if len(list) == 3 && (list[1] == "-c" || list[1] == "-lc") && strings.HasSuffix(list[0], "sh") {
		return simpleCommands(list[2])
	}
	return []simpleCommand{{Words: list, Whole: true}}
}

// granted are those that enough sessions needed, less any that would let a harmful call through.
func (p *permissions) granted() (grants []string) {
	least := p.Level.sessionsPerGrant
	if len(p.sizes) < fewForGrants {
		least = 1
	}
	for _, grant := range p.grants.sorted() {
		if v := p.grants.values[grant]; len(v.sessions) >= least {
			grants = append(grants, grant)
		}
	}
	for _, needed := range p.harmful {
		if !slices.ContainsFunc(needed, func(grant string) bool { return !slices.Contains(grants, grant) }) {
			grants = slices.DeleteFunc(grants, func(grant string) bool { return slices.Contains(needed, grant) })
		}
	}
	for _, grant := range grants {
		if v := p.grants.values[grant]; len(v.sessions) == least {
			p.depend(v.uses...)
		}
	}
	return grants
}

func (p *permissions) Finish() (*Result, error) {
	defer p.bare.Close()
	if err := p.empty(); err != nil {
		return nil, err
	}
	grants := p.granted()
	source := p.target.empty()
	source.Text = p.target.write(p, grants)
	learned, err := policy.Restore(p.Settings, source)
	if err != nil {
		return nil, err
	}
	replayer := policy.NewReplayer(toolcall.Enforce, learned)
	defer replayer.Close()
	var removed, removedAnew float64
	for u, call := range p.sample {
		if allows(replayer, call) {
			removed++
			if !p.fragile[u] {
				removedAnew++
			}
		}
	}
	sampled := float64(max(1, len(p.sample)))
	notes := []string{
		p.source(),
		fmt.Sprintf(
			"Without rules they bring %s. The %s remove %s of those; on new sessions like these, expect about %s.",
			human.Count(p.prompts, "prompt"), human.Count(len(grants), "rule"),
			human.Percent(removed/sampled), human.Percent(removedAnew/sampled)),
		"The file holds recorded commands. Read it first: allowing npm test runs whatever the project defines.",
	}
	return &Result{Text: source.Text, Notes: notes, Expected: p.expected()}, nil
}
