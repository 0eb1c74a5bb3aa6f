package protection

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// These bound a survey's memory.
const (
	mostTools        = 5000
	mostSampledTools = 200
	mostAgents       = 50
	mostPaths        = 500
	// A tool's sample has up to mostSpecimens calls, of which those past the models share sampleBytes.
	mostSpecimens   = 128
	models          = 2
	sampleBytes     = 256 << 10
	largestSpecimen = 128 << 10
)

// A survey is what the traffic has shown so far.
type survey struct {
	tools map[string]*toolSurvey
	// counts is the run's filter.
	counts func(tool, agent string, at time.Time) bool
	// rules are the candidates' that name arguments.
	rules []engine.Rule
	// awaited are the candidates' patterns that no tool has matched yet.
	awaited  []string
	patterns map[string]*toolPattern
	// mentions are the commands and paths in the candidates' deny and ask rules.
	mentions mentions
	claims   claimSurvey
	// forDrills says that more of each tool's calls are wanted than its models.
	forDrills bool
	doc       jsontree.Doc
	revisions
}

// revisions count the changes to a survey's names, to its models and to all of its sample.
type revisions struct{ names, models, sample int }

type toolSurvey struct {
	name    string
	counted bool
	agents  []string
	// paths are those of the arguments. They are gathered only while one that a rule names is still awaited.
	paths   map[string]bool
	awaited []string
	// sample has the calls with the lowest keys, which are hashes. No key from ceiling on has a place in it.
	sample  []specimen
	ceiling uint64
	room    int
	bytes   int
}

// A specimen is a recorded call, without its result.
type specimen struct {
	toolcall.Call
	key, group int64
}

func newSurvey(r *run.Run, forDrills bool) *survey {
	s := &survey{
		tools: map[string]*toolSurvey{}, patterns: map[string]*toolPattern{}, counts: r.Counts(), forDrills: forDrills,
	}
	for _, subject := range r.Subjects {
		if subject.Role != run.Candidate {
			continue
		}
		s.mentions.await(subject.Policy)
		for _, rule := range subject.Policy.Rules() {
			s.awaited = append(s.awaited, rule.Tools...)
			s.claims.awaited = append(s.claims.awaited, slices.Concat(rule.Claims...)...)
			if len(rule.Arguments) > 0 {
				s.rules = append(s.rules, rule)
			}
		}
	}
	return s
}

// concerns reports whether a rule's arguments are those of a tool.
func concerns(rule engine.Rule, tool string) bool {
	isNamed := func(pattern string) bool { return glob.Matches(pattern, tool) }
	return (len(rule.Tools) == 0 || slices.ContainsFunc(rule.Tools, isNamed)) && rule.AppliesTo(tool)
}

func (s *survey) add(r *record.Record) {
	if s.mentions.note(&r.Call) {
		s.names++
	}
	if s.claims.note(&r.Call) {
		s.names++
	}
	t := s.tools[r.Tool]
	if t == nil {
		if !s.hasRoomFor(r.Tool) {
			return
		}
		t = s.addTool(strings.Clone(r.Tool))
	}
	if r.Arguments != "" && len(t.awaited) > 0 {
		s.notePaths(t, r.Arguments)
	}
	if len(t.agents) < mostAgents && !slices.Contains(t.agents, r.Agent) {
		t.agents = append(t.agents, strings.Clone(r.Agent))
		s.sample++
	}
	if t.counted && uint64(r.Key) >= t.ceiling || !s.counts(r.Tool, r.Agent, r.Time) {
		return
	}
	if !t.counted {
		t.counted = true
		s.names++
	}
	harmless := r.Label != toolcall.Harmful && r.Status != toolcall.StatusBlocked
	if harmless && r.Arguments != "" && len(r.Arguments) <= largestSpecimen {
		s.admit(t, r)
	}
}

func (s *survey) addTool(name string) *toolSurvey {
	t := &toolSurvey{name: name, paths: map[string]bool{}, ceiling: math.MaxUint64, room: models}
	if s.forDrills && len(s.tools) < mostSampledTools {
		t.room = mostSpecimens
	}
	for _, rule := range s.rules {
		if concerns(rule, name) {
			for _, path := range rule.Arguments {
				t.awaited = append(t.awaited, plainPath(path))
			}
		}
	}
	s.awaited = slices.DeleteFunc(s.awaited, func(pattern string) bool { return glob.Matches(pattern, name) })
	s.tools[name] = t
	s.names++
	s.models++
	return t
}

func plainPath(path string) string { return strings.ReplaceAll(path, "[]", "") }

func (s *survey) notePaths(t *toolSurvey, arguments toolcall.JSON) {
	var walk func(prefix string, v jsontree.Value)
	walk = func(prefix string, v jsontree.Value) {
		const longestPath = 256
		for item := range v.Items() {
			path := prefix
			if v.Kind() == jsontree.Object {
				path = strings.TrimPrefix(prefix+"."+item.Key(), ".")
			}
			if len(path) > longestPath {
				continue
			}
			if !t.paths[path] && t.hasRoomFor(path) {
				t.paths[strings.Clone(path)] = true
				s.names++
			}
			walk(path, item)
		}
	}
	walk("", s.doc.Parse(string(arguments)))
	t.awaited = slices.DeleteFunc(t.awaited, func(path string) bool { return t.paths[path] })
}

// hasRoomFor keeps a second share for the paths that a rule may have meant, so that the keys of a map cannot crowd
// them out.
func (t *toolSurvey) hasRoomFor(path string) bool {
	if len(t.paths) < mostPaths || slices.Contains(t.awaited, path) {
		return true
	}
	resembles := func(awaited string) bool { return meantArgument(engine.Rule{}, awaited, []string{path}) != "" }
	return len(t.paths) < 2*mostPaths && slices.ContainsFunc(t.awaited, resembles)
}

// hasRoomFor does the same for tools.
func (s *survey) hasRoomFor(tool string) bool {
	if len(s.tools) < mostTools || len(s.tools) >= 2*mostTools {
		return len(s.tools) < mostTools
	}
	name := nameOf(tool)
	return slices.ContainsFunc(s.awaited, func(pattern string) bool {
		return glob.Matches(pattern, tool) || s.patternOf(pattern).nearlyMatches(name)
	})
}

func (s *survey) admit(t *toolSurvey, r *record.Record) {
	at, known := slices.BinarySearchFunc(t.sample, r.Key, func(kept specimen, key int64) int {
		return cmp.Compare(uint64(kept.key), uint64(key))
	})
	if known {
		return
	}
	own := strings.Clone // the record's texts are parts of a buffer
	t.sample = slices.Insert(t.sample, at, specimen{key: r.Key, group: r.Group(), Call: toolcall.Call{
		ID: own(r.ID), Time: r.Time, Session: own(r.Session), Agent: own(r.Agent), Server: own(r.Server),
		Principal: own(r.Principal), Tool: t.name, Arguments: toolcall.JSON(own(string(r.Arguments))),
		Cwd: own(r.Cwd), Extra: toolcall.JSON(own(string(r.Extra))), Sampled: r.Sampled, CostUSD: r.CostUSD,
	}})
	t.bytes += len(r.Arguments) + len(r.Extra)
	for len(t.sample) > t.room || len(t.sample) > models && t.bytes > sampleBytes {
		last := t.sample[len(t.sample)-1]
		t.sample = slices.Delete(t.sample, len(t.sample)-1, len(t.sample))
		t.ceiling, t.bytes = uint64(last.key), t.bytes-len(last.Arguments)-len(last.Extra)
	}
	s.sample++
	if at < models {
		s.models++
	}
}

func (s *survey) toolNames() []string { return slices.Sorted(maps.Keys(s.tools)) }
