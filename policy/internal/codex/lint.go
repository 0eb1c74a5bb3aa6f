package codex

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Warnings are what a report should say of the policy, whatever the traffic.
func (p *Policy) Warnings() []string {
	var all []string
	if slices.ContainsFunc(p.rules, func(r *rule) bool { return r.Action != toolcall.Allow }) {
		outcome := "runs in the sandbox"
		if p.approval == untrusted {
			outcome = "only asks"
		}
		all = append(all, "Codex's rules do not see into `bash -c`, or into a script with a redirection, variable, "+
			"substitution, glob or ~; under the approval policy "+p.approval+", a forbidden command "+outcome+" there")
	}
	if len(p.network) > 0 {
		all = append(all, "network_rule governs connections, which calls do not show; "+
			"a command that names a host which such a rule stops is UNKNOWN")
	}
	return all
}

// Lint finds the rules that are hidden, never match, or are easy to walk around.
func (p *Policy) Lint() []engine.Problem {
	var all []engine.Problem
	for _, r := range p.rules {
		for _, message := range []string{p.hidden(r), misreadWord(r), movableOption(r), p.unsafeAllowance(r)} {
			if message != "" {
				all = append(all, r.Problem(message))
			}
		}
	}
	return all
}

func (p *Policy) hidden(r *rule) string {
	earlier := true
	for _, other := range p.byProgram[r.pattern[0][0]] {
		switch {
		case other == r:
			earlier = false
		case strictness(other.Action) > strictness(r.Action) && other.pattern.covers(r.pattern):
			return fmt.Sprintf("hidden: %s (%s:%d) matches the same commands, and the strictest rule wins, "+
				"not the longest; narrow that rule", other.ID, other.File, other.Line)
		case earlier && other.Action == r.Action && other.Text == r.Text:
			return fmt.Sprintf("hidden: it repeats %s:%d", other.File, other.Line)
		}
	}
	return ""
}

// misreadWord finds a word that was probably meant as more than its letters.
func misreadWord(r *rule) string {
	if slices.ContainsFunc(r.pattern[0], isShell) {
		return "" // its words may be a whole script
	}
	for i, choices := range r.pattern {
		for _, word := range choices {
			switch {
			case i <= 1 && strings.Contains(word, " "):
				return fmt.Sprintf("%q is matched as one word; give each word its own place in the list", word)
			case slices.Contains([]string{"|", "||", "&&", ";", "&", ">", ">>", "<"}, word):
				return fmt.Sprintf("%q is never a word of a command; write a rule for each command", word)
			case strings.Contains(word, "*"):
				return fmt.Sprintf("the * in %q is no wildcard; a pattern already matches any words after it", word)
			case strings.ContainsAny(word, "~$^"):
				return fmt.Sprintf("%q matches only in quotes; unquoted, it keeps every rule from matching", word)
			}
		}
	}
	return ""
}

// movableOption finds a restriction that ends in an option, which most programs also take further on.
func movableOption(r *rule) string {
	last := r.pattern[len(r.pattern)-1][0]
	if r.Action == toolcall.Allow || !strings.HasPrefix(last, "-") || slices.ContainsFunc(r.pattern[0], isLauncher) {
		return ""
	}
	return fmt.Sprintf("it matches %s only as word %d, so another word before it walks around the rule; "+
		"restrict the words before it", last, len(r.pattern))
}

// launchers run whatever their arguments say.
var launchers = strings.Fields(`bash sh zsh env sudo xargs timeout nice nohup time eval exec command
	python python3 node perl ruby npx`)

func isLauncher(program string) bool { return slices.Contains(launchers, path.Base(program)) }
