package protection

import (
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A trial is a made-up session. Any of its calls may turn out to be a witness.
type trial struct {
	calls []toolcall.Call
	// setting says what is special about the nth call, besides its tool and arguments.
	setting func(n int) string
}

func single(call toolcall.Call, setting string) trial {
	return trial{calls: []toolcall.Call{call}, setting: func(int) string { return setting }}
}

const harmlessResult = `"ok"`

// A trialMaker builds trials from the traffic's models and the constants of two policies.
type trialMaker struct {
	survey    *survey
	recorded  []string
	baseline  *policy.Policy
	sensitive []any
	data      []string
}

// modelsOf are recorded calls of a tool, or one without arguments, filled in so that any rule can decide them.
func (m *trialMaker) modelsOf(tool string) (calls []toolcall.Call) {
	if t := m.survey.tools[tool]; t != nil {
		for _, s := range t.sample[:min(models, len(t.sample))] {
			calls = append(calls, s.Call)
		}
	}
	if calls == nil {
		calls = []toolcall.Call{{Tool: tool, Arguments: "{}"}}
	}
	for i := range calls {
		c := &calls[i]
		c.Session, c.Result, c.Status, c.Sampled = "synthetic-witness", harmlessResult, toolcall.StatusOK, false
		c.Agent, c.Principal, c.Cwd = cmp.Or(c.Agent, "agent"), cmp.Or(c.Principal, "user"), cmp.Or(c.Cwd, "/project")
		c.Extra = without(c.Extra, "permission_mode", "sandbox_mode", "approval") // a lax mode would hide a change
		c.Time = cmp.Or(c.Time, time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC))
	}
	return calls
}

var (
	escaped   = regexp.MustCompile(`\[(.)\]`)
	wildcards = strings.NewReplacer("*", "x", "?", "x")
)

// toolsFor lists the recorded tools that a rule is about, and then a name for each pattern that it has.
func (m *trialMaker) toolsFor(rule engine.Rule) (tools []string) {
	const mostRecorded = 30
	for _, tool := range m.recorded {
		if len(tools) < mostRecorded && concerns(rule, tool) {
			tools = append(tools, tool)
		}
	}
	for _, pattern := range rule.Tools {
		if name := escaped.ReplaceAllString(wildcards.Replace(pattern), "$1"); !slices.Contains(tools, name) {
			tools = append(tools, name)
		}
	}
	if tools == nil {
		return []string{unknownTool}
	}
	return tools
}

const unknownTool = "any_other_tool"

// plain tries each tool as it is: the recorded ones, those that rules or data name, and one that nothing names.
func (m *trialMaker) plain(rules []engine.Rule) iter.Seq[trial] {
	tools := slices.Concat(m.recorded, m.data, []string{unknownTool})
	for _, rule := range rules {
		tools = append(tools, m.toolsFor(rule)...)
	}
	slices.Sort(tools)
	return func(yield func(trial) bool) {
		for _, tool := range slices.Compact(tools) {
			if !yield(single(m.modelsOf(tool)[0], "")) {
				return
			}
		}
	}
}

// forRule gives the trials that one rule suggests. They go through its tools in turn, so that a cut spares none.
func (m *trialMaker) forRule(rule engine.Rule) iter.Seq[trial] {
	var calls []toolcall.Call
	for _, tool := range m.toolsFor(rule) {
		calls = append(calls, m.modelsOf(tool)...)
	}
	changes := slices.Concat(m.changesOfArguments(rule), m.changesOfCaller(rule), m.changesOfResult())
	return func(yield func(trial) bool) {
		for _, change := range changes {
			for _, call := range calls {
				setting := change(&call)
				if !yield(single(call, setting)) {
					return
				}
			}
		}
	}
}

// A change alters a call, and gives the setting.
type change func(*toolcall.Call) string

func assign(paths []string, values []any) change {
	return func(call *toolcall.Call) string {
		args := decode(call.Arguments)
		for i, path := range paths {
			args = args.with(path, values[i])
		}
		call.Arguments = args.json()
		return ""
	}
}

// changesOfArguments sets each argument to each value, and then several at once, as a rule with "and" needs.
func (m *trialMaker) changesOfArguments(rule engine.Rule) (changes []change) {
	var values, likeliest []any
	for _, constant := range slices.Concat(rule.Constants, m.data) {
		near := around(constant)
		values, likeliest = append(values, near...), append(likeliest, near[:3]...)
	}
	paths := rule.Arguments
	if len(rule.Constants) == 0 || len(paths) == 0 {
		paths, values = append(slices.Clip(paths), "note"), append(values, m.sensitive...)
	}
	for _, value := range slices.Concat(commonValues[:1], values, commonValues[1:]) {
		for _, path := range paths {
			changes = append(changes, assign([]string{path}, []any{value}))
		}
	}
	const draws = 400
	random := rand.New(rand.NewPCG(1, 0))
	likeliest = append(likeliest, "x", true, false)
	for i := 0; i < draws && len(rule.Arguments) > 1; i++ {
		var drawn []any
		for range rule.Arguments {
			drawn = append(drawn, pick(random, likeliest...))
		}
		changes = append(changes, assign(rule.Arguments, drawn))
	}
	return changes
}

var quoted = regexp.MustCompile(`"([^"\\]{1,80})"`)

// changesOfCaller tries the names in a rule as the agent, the principal or the server, if it speaks of one.
func (m *trialMaker) changesOfCaller(rule engine.Rule) (changes []change) {
	names := slices.Concat(rule.Constants, m.data, []string{"another"})
	for _, found := range quoted.FindAllStringSubmatch(rule.Text, -1) {
		names = append(names, found[1])
	}
	for _, field := range []string{"agent", "principal", "server"} {
		if !strings.Contains(rule.Text, field) {
			continue
		}
		for _, name := range names {
			changes = append(changes, func(call *toolcall.Call) string {
				fields := map[string]*string{"agent": &call.Agent, "principal": &call.Principal, "server": &call.Server}
				*fields[field] = name
				return "with the " + field + " " + name
			})
		}
	}
	return changes
}

func (m *trialMaker) changesOfResult() (changes []change) {
	if !m.baseline.Needs().Result {
		return nil
	}
	for _, value := range m.sensitive {
		changes = append(changes, func(call *toolcall.Call) string {
			call.Result = toolcall.Text(value.(string))
			return "with the result " + string(call.Result)
		})
	}
	return changes
}

// sessionsFor tries what takes earlier calls: one call again and again, and one tool after another.
func (m *trialMaker) sessionsFor(rule engine.Rule) iter.Seq[trial] {
	const mostRepeated, mostFollowing = 2, 10
	repeats := 10_000
	if m.baseline.Needs().History {
		repeats = 100 // such a rule may read all earlier calls for each one
	}
	tools := m.toolsFor(rule)
	return func(yield func(trial) bool) {
		for _, tool := range tools[:min(mostRepeated, len(tools))] {
			for _, pause := range []time.Duration{0, time.Second} {
				if !yield(repeated(m.modelsOf(tool)[0], repeats, pause)) {
					return
				}
			}
		}
		named := slices.DeleteFunc(tools, func(tool string) bool { return !glob.NewSet(rule.Tools).Match(tool) })
		for _, earlier := range named {
			for _, later := range slices.Concat(named, m.recorded[:min(mostFollowing, len(m.recorded))]) {
				calls := []toolcall.Call{m.modelsOf(earlier)[0], m.modelsOf(later)[0]}
				calls[1].Time = calls[0].Time
				if !yield(trial{calls, func(n int) string { return []string{"", "after " + earlier}[n] }}) {
					return
				}
			}
		}
	}
}

func repeated(call toolcall.Call, times int, pause time.Duration) trial {
	calls := make([]toolcall.Call, times)
	for i := range calls {
		calls[i] = call
		call.Time = call.Time.Add(pause)
	}
	return trial{calls, func(n int) string { return fmt.Sprintf("as call %s of a session", human.Int(n+1)) }}
}
