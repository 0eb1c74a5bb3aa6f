package learn

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/destination"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/naming"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A file is a policy in the making.
type file struct {
	strings.Builder
	*rules
	// agent is the one whose section is being written, if there are several.
	agent string
	notes []string
	// fillable has the fields that vouch, and that an outsider can fill.
	fillable []string
}

func (l *rules) Finish() (*Result, error) {
	defer l.detector.Close()
	if err := l.empty(); err != nil {
		return nil, err
	}
	f := &file{rules: l}
	fmt.Fprintf(f, "# %s Level: %s.\n", l.source(), l.Level.Name)
	f.WriteString("# It holds recorded values, such as addresses and accounts. Read it before you share it.\nrules:\n")
	if len(l.byAgent) > 1 {
		agents := slices.Sorted(maps.Keys(l.byAgent))
		f.rule(
			"The agents seen.",
			"cel",
			"deny_if: "+strconv.Quote("!(agent in ["+strings.Join(quoted(agents), ", ")+"])"),
			"reason: UNKNOWN_AGENT",
		)
		for _, f.agent = range agents {
			f.section(l.byAgent[f.agent])
		}
		f.agent = ""
	} else {
		f.section(l.pooled)
	}
	for i, detector := range detectors {
		if l.guards[i].holds(&l.traffic) && l.hasArguments() {
			fields := strings.Split(strings.TrimPrefix(detector, "type: "), ", ")
			f.rule("No call had anything that this rule detects.", fields[0], fields[1:]...)
		}
	}
	otherwise, verb := toolcall.Deny, "deny"
	if l.Ask {
		otherwise, verb = toolcall.Ask, "ask about"
	}
	f.WriteString(l.noteComment(otherwise))
	if _, err := policy.Parse("the learned policy", f.String()); err != nil {
		return nil, err
	}
	expected := l.expected()
	caveat := "Sessions that repeat a request count as one task."
	if !l.pooled.hasRequests {
		caveat = "No requests were recorded, so repeats of a task may count as new; new tasks may see more."
	}
	notes := []string{l.source(), fmt.Sprintf(
		"On new %ss like these, expect it to %s %s of the calls, and at most %s (95%% bound, leaving out one "+
			"%[1]s at a time). %[5]s",
		l.unit(), verb, human.Percent(expected.Value), human.Percent(expected.High), caveat)}
	if f.fillable != nil {
		const mostShown = 8
		notes = append(notes, "An outsider who can fill one of these fields can vouch for their own destination: "+
			human.List(slices.Compact(slices.Sorted(slices.Values(f.fillable))), mostShown)+
			". Remove those that you do not trust.")
	}
	if !l.hasArguments() {
		notes = append(notes, "Too few calls have arguments, so the policy only lists tools.")
	}
	for _, note := range f.notes {
		if !slices.Contains(notes, note) { // several agents may give it
			notes = append(notes, note)
		}
	}
	notes = append(
		notes,
		"The file holds recorded values, such as addresses; it leaves out secrets.",
	)
	return &Result{Text: f.String(), Notes: notes, Expected: expected}, nil
}

func (l *rules) hasArguments() bool { return l.withArguments >= fewestTasks }

func quoted(texts []string) (all []string) {
	for _, text := range texts {
		all = append(all, strconv.Quote(text))
	}
	return all
}

func inBrackets(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

// list writes a key with YAML items, on one line if they fit.
func list(key string, items []string) string {
	const longestLine = 100
	if line := key + ": " + inBrackets(items); len(line) <= longestLine {
		return line
	}
	return key + ":\n      - " + strings.Join(items, "\n      - ")
}

func (f *file) rule(evidence, ruleType string, fields ...string) {
	if f.agent != "" {
		fields = append([]string{list("agents", quoted([]string{glob.Escape(f.agent)}))}, fields...)
	}
	if f.Ask && !slices.Contains(fields, asks) {
		fields = append(fields, asks)
	}
	f.WriteString("\n")
	for line := range strings.SplitSeq(evidence, "\n") {
		fmt.Fprintf(f, "  # %s\n", line)
	}
	fmt.Fprintf(f, "  - type: %s\n", ruleType)
	for _, field := range fields {
		fmt.Fprintf(f, "    %s\n", field)
	}
}

const asks = "action: ask"

func (f *file) section(s *section) {
	reach := f.tools(s)
	if !f.hasArguments() {
		return
	}
	for _, kind := range kinds {
		if kind == destination.Host || !reach.isEmpty() {
			f.destinations(s, s.destinations[kind], reach)
		}
	}
	if s.hasResults() && !reach.isEmpty() {
		f.quotes(s, reach)
	}
	for _, name := range s.names.sorted() {
		f.tool(name, s.tools[name])
	}
}

func (f *file) tool(name string, t *tool) {
	pattern := "tool: " + strconv.Quote(glob.Escape(name))
	var evidence, constraints []string
	for _, path := range slices.Sorted(maps.Keys(t.arguments)) {
		a, shown := t.arguments[path], human.Clip(path, longestValue)
		if path == "" || !isListable(path) || t.holdsMore(path) {
			continue
		}
		closed := a.values.closed(&f.traffic, f.Level.closes, nil)
		isPath := a.role == naming.Path && !strings.ContainsAny(path, ".[") && len(a.numbers.tasks) >= fewestTasks
		switch {
		case closed:
			evidence = append(evidence, shown+": "+a.values.evidence("value", f.unit())+".")
			values := strings.Join(append(a.values.sorted(), "null"), ", ")
			constraints = append(constraints, fmt.Sprintf("  %q: {allowed_values: [%s]}", path, values))
		case isPath && a.escape.holds(&f.traffic):
			evidence = append(evidence, shown+": no path had .. in it.")
			constraints = append(constraints, fmt.Sprintf("  %q: {blocked_patterns: ['%s']}", path, escapePattern))
		case t.writes && !mask.IsSecretKey(path):
			f.numbers(pattern, path, a)
		}
	}
	if constraints != nil {
		f.rule(
			strings.Join(evidence, "\n"),
			"arg_validation",
			append([]string{pattern, "constraints:"}, constraints...)...)
	}
}

func (f *file) numbers(pattern, path string, a *argument) {
	ceiling := a.ceiling(&f.traffic, f.Level)
	if ceiling == 0 {
		return
	}
	fields := []string{pattern, "argument: " + strconv.Quote(path)}
	if a.negative.holds(&f.traffic) {
		fields = append(fields, "min: 0")
	}
	f.rule(fmt.Sprintf("%v times the largest in %s, rounded up.", f.Level.headroom,
		human.Count(len(a.numbers.tasks), f.unit())),
		"arg_range", append(fields, "max: "+strconv.FormatFloat(ceiling, 'f', -1, 64))...)
}
