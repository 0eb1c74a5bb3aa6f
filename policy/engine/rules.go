package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Match is how a decision names the rule and its place.
func (r Rule) Match(reasonCodes ...string) toolcall.Match {
	return toolcall.Match{Rule: r.ID, ReasonCodes: reasonCodes, File: r.File, Line: r.Line}
}

// Problem is a finding of lint about the rule.
func (r Rule) Problem(message string) Problem {
	return Problem{File: r.File, Line: r.Line, Rule: r.ID, Message: message}
}

// CompareRules lists the rules that were added, changed and removed, in a language where their order has no meaning.
// A rule whose action and text are in both lists is no difference, whatever its ID and place. Of the others, two
// with one ID are a changed rule.
func CompareRules(before, after []Rule) []Difference {
	gone, come := onlyIn(before, after), onlyIn(after, before)
	earlier := map[string][]Rule{}
	for _, r := range gone {
		earlier[r.ID] = append(earlier[r.ID], r)
	}
	var all []Difference
	changed := map[string]bool{}
	for _, r := range come {
		if len(earlier[r.ID]) == 0 {
			all = append(all, Difference{Rule: r.ID, Kind: "added", Detail: r.meaning()})
			continue
		}
		was := earlier[r.ID][0]
		earlier[r.ID] = earlier[r.ID][1:]
		changed[was.meaning()] = true
		all = append(all, Difference{Rule: r.ID, Kind: "changed", Detail: r.meaning() + ", was " + was.meaning()})
	}
	for _, r := range gone {
		if !changed[r.meaning()] {
			all = append(all, Difference{Rule: r.ID, Kind: "removed", Detail: r.meaning()})
		}
	}
	return all
}

// meaning is the rule's text, led by its action unless the text starts with it.
func (r Rule) meaning() string {
	action := strings.ToLower(string(cmp.Or(r.Action, toolcall.Deny)))
	if strings.HasPrefix(r.Text, action+" ") {
		return r.Text
	}
	return action + " " + r.Text
}

// onlyIn has one rule for each meaning that is in rules and not in others.
func onlyIn(rules, others []Rule) []Rule {
	seen := map[string]bool{}
	for _, r := range others {
		seen[r.meaning()] = true
	}
	var only []Rule
	for _, r := range rules {
		if !seen[r.meaning()] {
			seen[r.meaning()] = true
			only = append(only, r)
		}
	}
	return only
}

// Digest hashes the texts that make a policy's meaning. Sort those whose order has none.
func Digest(language string, meaning ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q", language, meaning)))
}

// NameOf names a policy for its first file, without folder and extension.
func NameOf(sources []Source) string {
	base := filepath.Base(sources[0].File)
	return strings.TrimSuffix(base, filepath.Ext(base))
}
