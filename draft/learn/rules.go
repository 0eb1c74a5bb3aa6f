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

	doc    jsontree.Doc
	fields []field
}

// A section is the evidence for one agent's rules.
type section struct {
	names        set
	tools        map[string]*tool
	destinations map[destination.Kind]*destinations
}

type tool struct {
	calls     int
	writes    bool
	arguments map[string]*argument
}

// A field is one string, number or boolean of a call's arguments.
type field struct {
	path, text   string
	kind         jsontree.Kind
	destinations []found
}

type found struct {
	kind    destination.Kind
	written string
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
	for _, kind := range destination.Kinds {
		s.destinations[kind] = &destinations{kind: kind, byPath: map[string]*recipient{}}
	}
	return s
}

func (l *rules) Add(r *record.Record) error {
	if l.isCopy(r) {
		return nil
	}
	if !teaches(r) {
		l.skipped++
		return nil
	}
	u := l.add(r)
	l.read(r.Arguments)
	l.pooled.add(r.Tool, l.fields, u, l.Level)
	if len(l.pooled.tools) > mostTools {
		return fmt.Errorf("the traffic has more than %d tools, which no policy can usefully list", mostTools)
	}
	if own := l.sectionOf(r.Agent); own != nil {
		own.add(r.Tool, l.fields, u, l.Level)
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

func (l *rules) read(arguments toolcall.JSON) {
	l.fields = l.fields[:0]
	if arguments == "" {
		return
	}
	l.doc.Parse(string(arguments)).Leaves("", func(path string, leaf jsontree.Value) {
		if leaf.Kind() == jsontree.Null {
			return
		}
		f := field{path: path, text: leaf.Text(), kind: leaf.Kind()}
		destination.Find(f.text, func(kind destination.Kind, written string) {
			f.destinations = append(f.destinations, found{kind, written})
		})
		l.fields = append(l.fields, f)
	})
}

func (s *section) add(name string, fields []field, u use, level Level) {
	s.names.add(name, u, math.MaxInt)
	t := s.tools[name]
	if t == nil {
		t = &tool{writes: !naming.OnlyReads(name), arguments: map[string]*argument{}}
		s.tools[strings.Clone(name)] = t
	}
	t.calls++
	for _, f := range fields {
		role := naming.Other
		if a := t.argument(f.path, level); a != nil {
			role = a.role
			a.add(f, u, level)
		}
		if len(f.destinations) == 0 && role != naming.Recipient {
			continue
		}
		for _, kind := range destination.Kinds {
			if t.writes || kind == destination.Host { // even a fetch sends data to its host
				s.destinations[kind].add(f, role, u)
			}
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
