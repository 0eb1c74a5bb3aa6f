package claude

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// ruleLists are rules that have an effect, each list in the order written.
type ruleLists struct{ deny, ask, allow []*rule }

func (l ruleLists) only(passes func(*rule) bool) ruleLists {
	return ruleLists{engine.Only(l.deny, passes), engine.Only(l.ask, passes), engine.Only(l.allow, passes)}
}

// shortlists spare a call the rules that cannot fit it.
type shortlists struct {
	byProgram engine.Memo[ruleLists]
	byTool    engine.Memo[toolRules]
}

// toolRules are those that may cover a whole call of some tool.
type toolRules struct {
	bare, all ruleLists
	// parameters are the arguments that the rules which are not bare name.
	parameters map[string]bool
}

// forWholeCall leaves out the rules that cannot fit the call by its tool or by a parameter.
func (q *request) forWholeCall() ruleLists {
	rules := q.shortlists.byTool.Of(q.tool, func() toolRules {
		t := toolRules{parameters: map[string]bool{}}
		t.all = q.only(func(r *rule) bool { return (r.bare() || r.parameter != "") && r.fitsName(q.tool) != no })
		t.bare = t.all.only((*rule).bare)
		for _, r := range slices.Concat(t.all.deny, t.all.ask) {
			if !r.bare() {
				t.parameters[r.parameter] = true
			}
		}
		return t
	})
	if len(rules.parameters) == 0 {
		return rules.bare
	}
	arguments := gjson.Parse(q.arguments)
	if !arguments.IsObject() {
		return rules.all
	}
	for key := range arguments.ForEach {
		if rules.parameters[key.Str] {
			return rules.all
		}
	}
	return rules.bare
}

// forCommand leaves out the rules that start with another word than a text does.
func (q *request) forCommand(text string) ruleLists {
	program, _, _ := strings.Cut(text, " ")
	return q.shortlists.byProgram.Of(program, func() ruleLists {
		return q.only(func(r *rule) bool {
			if !r.isForCommands() {
				return false
			}
			word, _, isWhole := strings.Cut(r.command.whole[0], " ")
			return word == program || !isWhole && strings.HasPrefix(program, word)
		})
	})
}

// forForms does the same for all spellings of a command, if they start alike.
func (q *request) forForms(f commandForms) ruleLists {
	program, _, _ := strings.Cut(f.statement, " ")
	differs := func(s spelling) bool {
		word, _, _ := strings.Cut(s.text, " ")
		return word != program
	}
	if f.tooDeep || slices.ContainsFunc(f.forAllowing, differs) || slices.ContainsFunc(f.forRestricting, differs) {
		return q.ruleLists
	}
	return q.forCommand(program)
}

// longestLiteral is a text that every path has, in lower case, which a pattern in lower case matches.
func longestLiteral(pattern string) (longest string) {
	if at := strings.IndexAny(pattern, `[\`); at >= 0 {
		pattern = pattern[:at]
	}
	for literal := range strings.FieldsFuncSeq(pattern, func(c rune) bool { return strings.ContainsRune("*?/", c) }) {
		if len(literal) > len(longest) {
			longest = literal
		}
	}
	return longest
}
