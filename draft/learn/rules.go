package learn

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/text/destination"
	"github.com/woulddeny/woulddeny/internal/text/naming"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/origin"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	mostAgents = 20
	mostTools  = 5000
	mostPaths  = 100
)

// rules learns a policy in woulddeny's own language.
type rules struct {
	Options
	traffic
	// pooled has all calls. byAgent is nil once a call has no agent, or there are too many.
	pooled  *section
	byAgent map[string]*section

	// detector has the detectors as its rules, and each has a guard.
	detector      *policy.Replayer
	guards        []guard
	withArguments int

	tasks   tasks
	ledgers ledgers

	doc    jsontree.Doc
	fields []field
}

// A section is the evidence for one agent's rules.
type section struct {
	names        set
	tools        map[string]*tool
	destinations map[destination.Kind]*destinations

	// untraced counts the calls without a whole session, and writes the calls of tools that write.
	calls, untraced, results, writes int
	hasRequests                      bool
	// gaps are the first calls that write after a result that is missing, and gapCount is the number of all.
	gaps     []use
	gapCount int
}

// rarely is the share of calls for which a rule on origins may be UNKNOWN.
const rarely = 0.01

// hasSessions reports whether rules can rely on knowing the calls that came before.
func (s *section) hasSessions() bool { return s.untraced == 0 }

// hasResults reports whether they can rely on those calls' results too.
func (s *section) hasResults() bool {
	return s.hasSessions() && s.results > 0 && float64(s.gapCount) <= rarely*float64(s.calls)
}

// A lesson is what one call teaches.
type lesson struct {
	use
	call   *toolcall.Call
	fields []field
	// isTraced says that the call's session is known, and hasGap that an earlier result is not.
	isTraced, hasGap bool
}

type tool struct {
	calls     int
	writes    bool
	arguments map[string]*argument
}

// A field is one string, number or boolean of a call's arguments.
type field struct {
	path, text string
	kind       jsontree.Kind
	// recipients is set for an argument whose name says that it holds them, and quoted if a text had the value.
	destinations, recipients []traced
	quoted                   *traced
}

// detectors are written into the policy if they find nothing in the traffic.
var detectors = []string{
	"type: secret_detection",
	"type: pii_block, categories: [ssn], validate: true",
	"type: pii_block, categories: [credit_card], validate: true",
}

// firstDetectorLine follows the line "rules:".
const firstDetectorLine = 2

// Rules learns tools, destinations, values and ranges.
func Rules(options Options) Learner {
	all, _ := policy.Parse("detectors", "rules:\n- {"+strings.Join(detectors, "}\n- {")+"}") // valid
	l := &rules{
		Options: options, traffic: newTraffic(), pooled: newSection(), byAgent: map[string]*section{},
		detector: policy.NewReplayer(toolcall.Enforce, all), guards: make([]guard, len(detectors)),
	}
	return l
}

func newSection() *section {
	s := &section{tools: map[string]*tool{}, destinations: map[destination.Kind]*destinations{}}
	for _, kind := range kinds {
		s.destinations[kind] = &destinations{kind: kind, byPath: map[string]*recipient{}}
	}
	return s
}

func (l *rules) Add(r *record.Record) error {
	if l.isCopy(r) {
		return nil
	}
	task, ledger, kept := l.tasks.of(r), l.ledgers.of(r), origin.Kept(&r.Call)
	ledger.Begin(&kept)
	defer func() {
		ledger.Run(&kept)
		ledger.End(&kept)
	}()
	if !teaches(r) {
		l.skipped++
		return nil
	}
	u, tracer := l.addTo(task, r), tracerOf(ledger, &r.Call)
	l.read(&r.Call, tracer)
	taught := lesson{use: u, call: &r.Call, fields: l.fields, hasGap: ledger.Gap(&r.Call, origin.AnyTool) != ""}
	taught.isTraced = tracer.ledger != nil && !ledger.Precedes(&r.Call)
	l.pooled.add(taught, l.Level)
	if len(l.pooled.tools) > mostTools {
		return fmt.Errorf("the traffic has more than %d tools, which no policy can usefully list", mostTools)
	}
	if own := l.sectionOf(r.Agent); own != nil {
		own.add(taught, l.Level)
	}
	if r.Arguments == "" {
		return nil
	}
	l.withArguments++
	call := toolcall.Call{Tool: r.Tool, Arguments: r.Arguments}
	return l.detector.Replay(context.Background(), []*toolcall.Call{&call}, new(policy.Sessions),
		func(_, _ int, answer policy.Answer) {
			for _, match := range answer.Enforce.MatchedRules {
				l.guards[match.Line-firstDetectorLine].breach(u)
			}
		})
}

func (l *rules) sectionOf(agent string) *section {
	if l.byAgent != nil && l.byAgent[agent] == nil {
		if agent == "" || len(l.byAgent) == mostAgents {
			l.byAgent = nil
			return nil
		}
		l.byAgent[strings.Clone(agent)] = newSection()
	}
	return l.byAgent[agent]
}

func (l *rules) read(call *toolcall.Call, tracer tracer) {
	l.fields = l.fields[:0]
	if call.Arguments == "" {
		return
	}
	t := l.pooled.tool(call.Tool)
	l.doc.Parse(string(call.Arguments)).Leaves("", func(path string, leaf jsontree.Value) {
		if leaf.Kind() == jsontree.Null {
			return
		}
		f := field{path: path, text: leaf.Text(), kind: leaf.Kind()}
		f.destinations = tracer.destinations(path, f.text)
		if a := t.argument(path, l.Level); a != nil && a.role == naming.Recipient {
			f.recipients = tracer.recipients(path, f.text)
		}
		if t.writes {
			f.quoted = tracer.quoted(path, leaf)
		}
		l.fields = append(l.fields, f)
	})
}

func (s *section) tool(name string) *tool {
	if s.tools[name] == nil {
		s.tools[strings.Clone(name)] = &tool{writes: !naming.OnlyReads(name), arguments: map[string]*argument{}}
	}
	return s.tools[name]
}

func (s *section) add(l lesson, level Level) {
	s.names.add(l.call.Tool, l.use, math.MaxInt)
	t := s.tool(l.call.Tool)
	t.calls++
	s.count(l, t.writes)
	for _, f := range l.fields {
		if a := t.argument(f.path, level); a != nil {
			a.add(f, l.use, level)
		}
		if f.destinations == nil && f.recipients == nil {
			continue
		}
		for _, kind := range kinds {
			if t.writes || kind == destination.Host { // even a fetch sends data to its host
				s.destinations[kind].add(f, l.use)
			}
		}
	}
}

func (s *section) count(l lesson, writes bool) {
	s.calls++
	s.hasRequests = s.hasRequests || l.call.UserRequest != ""
	if !l.isTraced {
		s.untraced++
	}
	if l.call.Result != "" {
		s.results++
	}
	if writes {
		s.writes++
	}
	if writes && l.hasGap {
		s.gapCount++
		if len(s.gaps) < mostTasks {
			s.gaps = append(s.gaps, l.use)
		}
	}
}

// argument is nil for a path past the limit. Those are the keys of a map, not arguments.
func (t *tool) argument(path string, level Level) *argument {
	if t.arguments[path] == nil && len(t.arguments) < mostPaths {
		t.arguments[strings.Clone(path)] = newArgument(path, t.writes, level)
	}
	return t.arguments[path]
}

// holdsMore reports whether an argument was ever a list or an object.
func (t *tool) holdsMore(name string) bool {
	for path := range t.arguments {
		if path != name && jsontree.Within(path, name) {
			return true
		}
	}
	return false
}
