package claude

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/shell"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A request notes each rule and directory that fits some part of its call, surely or not. The others played no part,
// so two policies that leave the same notes answer the call alike.

// find returns the first rule that surely fits, or else the first that may.
func (q *request) find(rules []*rule, fits func(*rule) fit) found {
	var best found
	for _, r := range rules {
		f := fits(r)
		if f != no {
			q.bearing = append(q.bearing, r.Text)
		}
		if f > best.fit {
			best = found{fit: f, rule: r}
		}
	}
	return best
}

// mayBear notes rules that Claude Code may apply to something that the model cannot see.
func (q *request) mayBear(applies func(*rule) bool) {
	for _, rules := range [][]*rule{q.deny, q.ask, q.allow} {
		q.find(rules, func(r *rule) fit { return possibly(applies(r)) })
	}
}

// anyFileMayBear notes all that decides files, for a call that names one which cannot be placed.
func (q *request) anyFileMayBear() {
	q.mayBear(func(r *rule) bool { return r.tool == read || r.tool == edit })
	for _, directory := range q.directories {
		q.bearing = append(q.bearing, "directory "+directory.text)
	}
	q.bearing = append(q.bearing, fmt.Sprint("outside ", q.noReadsOutside, q.noWritesOutside))
}

// expansionsMayBear notes the rules on a command's program if it has a variable, whose value Claude Code may know.
func (q *request) expansionsMayBear(words []shell.Word) {
	if !slices.ContainsFunc(words, func(word shell.Word) bool { return word.Has.Any(shell.Variable | shell.Braces) }) {
		return
	}
	q.mayBear(func(r *rule) bool {
		if !r.isForCommands() {
			return false
		}
		program, _, _ := strings.Cut(r.command.whole[0], " ")
		return !words[0].Literal() || strings.HasPrefix(words[0].Value, program)
	})
}

// undecided is the outcome of a call whose action may be any in a range.
func (q *request) undecided(why string, v ruling, mildest, strictest toolcall.Action) engine.Outcome {
	basis := slices.Concat(q.bearing, q.hooksBasis(), q.sandboxBasis())
	basis = append(basis, fmt.Sprintln(q.mode.text, q.neverAsks(), v.least, v.most, q.settings.Home))
	if q.mode.text == auto {
		basis = append(basis, "classifier "+q.unmodelled["autoMode"])
	}
	slices.Sort(basis)
	outcome := engine.Undecided(why)
	outcome.Mildest, outcome.Strictest = mildest, strictest
	outcome.Basis = engine.Digest(language, slices.Compact(basis)...)
	return outcome
}
