package learn

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/naming"
)

var readingPatterns = []string{"find_*", "get_*", "list_*", "read_*", "search_*"}

// gravePattern finds the names of tools that destroy, run code, move money or hand out access.
const gravePattern = `(?i)delete|remove|drop|destroy|purge|wipe|erase|truncate|kill|terminate|disable|revoke|reset|` +
	`exec|shell|bash|command|eval|sql|install|deploy|export|grant|transfer|withdraw|` +
	`password|passphrase|secret|credential|token`

var isGrave = regexp.MustCompile(gravePattern).MatchString

// mostNewTools is the share of tasks that may bring a tool of their own, if the tools are to be listed.
const mostNewTools = 0.02

// A reach is the tools that the rules on writing look at: those that are known to write, or else, where new tools
// are let in, all but those that are known to read.
type reach struct {
	writing, reading []string
	isOpen           bool
}

func (r reach) isEmpty() bool { return !r.isOpen && r.writing == nil }

// lines are a rule's keys, with further exemptions.
func (r reach) lines(except []string) (lines []string) {
	if r.isOpen {
		for _, pattern := range r.reading {
			except = append(except, "{tool: "+pattern+"}")
		}
	} else {
		lines = append(lines, list("tools", r.writing))
	}
	if except != nil {
		lines = append(lines, list("except", except))
	}
	return lines
}

// tools writes the rules on tools' names. The list stays open if new tasks are likely to need new tools, and the rules
// on origins can look after those.
func (f *file) tools(s *section) (r reach) {
	mayOpen := f.Level.newTools && (s.hasRequests || f.mostlyRepeats()) && s.hasResults() && f.hasArguments()
	closes := func(s shape) bool { return !mayOpen || float64(s.novel+1) <= mostNewTools*float64(s.tasks) }
	reads := glob.NewSet(readingPatterns)
	anyRead := func(name string, _ int64) bool { return f.Level.anyReads && reads.Match(name) }
	r.isOpen = !s.names.closed(&f.traffic, closes, anyRead)

	names := s.names.sorted()
	var allowed []string
	for _, name := range names {
		if !anyRead(name, 0) {
			allowed = append(allowed, strconv.Quote(glob.Escape(name)))
		}
		if s.tools[name].writes {
			r.writing = append(r.writing, strconv.Quote(glob.Escape(name)))
		}
	}
	if f.Level.anyReads {
		allowed = append(quoted(readingPatterns), allowed...)
	}
	evidence := s.names.evidence("tool", f.unit()) + "."
	if r.isOpen {
		r.reading = s.readers()
		f.newTools(s, evidence)
	} else {
		f.rule(evidence, "tool_allowlist", list("allowed", allowed))
	}
	f.credentials(s)
	return r
}

// readers are patterns for the tools that only read, none of which matches a tool that is known to write.
func (s *section) readers() []string {
	names := s.names.sorted()
	patterns := slices.DeleteFunc(slices.Clone(readingPatterns), func(pattern string) bool {
		writes := func(name string) bool { return s.tools[name].writes && glob.New(pattern).Match(name) }
		return slices.ContainsFunc(names, writes)
	})
	covered := glob.NewSet(patterns)
	for _, name := range names {
		if !s.tools[name].writes && !covered.Match(name) {
			patterns = append(patterns, glob.Escape(name))
		}
	}
	return quoted(patterns)
}

func (f *file) newTools(s *section, evidence string) {
	s.names.closed(&f.traffic, always, func(name string, _ int64) bool { return !isGrave(name) })
	known := slices.DeleteFunc(s.names.sorted(), func(name string) bool { return !isGrave(name) })
	condition := fmt.Sprintf("!(tool in %s) && tool.matches(%q) && "+
		"!(size(session.origins) > 0 && session.origins.all(v, v.requested))", inBrackets(quoted(known)), gravePattern)
	f.rule(evidence+"\nNew tasks will need new tools, so only one with a grave name is stopped for being new,\n"+
		"unless the person gave all its values.",
		"cel", "deny_if: '"+strings.ReplaceAll(condition, "'", "''")+"'", "reason: UNKNOWN_TOOL")
	f.notes = append(f.notes, "Too few tasks to know all tools, so a new tool is allowed unless its name or the "+
		"origin of its values speaks against it. --level strict lists the tools.")
}

func (f *file) credentials(s *section) {
	var blocked []string
	for _, name := range s.names.sorted() {
		if naming.ChangesCredential(name) && !f.Level.anyReads {
			blocked = append(blocked, glob.Escape(name))
			f.notes = append(f.notes,
				fmt.Sprintf("%s changes a credential, so the policy asks a person each time (%s here).",
					human.Clip(name, longestValue), human.Count(s.tools[name].calls, "call")))
		}
	}
	if blocked != nil {
		f.rule("These change a credential. Its values cannot be listed, so a person decides.", "tool_blocklist",
			list("blocked", quoted(blocked)), asks)
	}
}
