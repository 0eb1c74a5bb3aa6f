package protection

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/shell"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A mention is a word that a deny or ask rule has in a command or a path, after the words of its parent.
// Mentions form a tree, down which each recorded command and path is followed, so no recorded word need be kept.
type mention struct {
	word string
	// open says that a wildcard follows the word at once.
	open bool
	seen bool
	// meant is the first in the alphabet of the recorded words that this one may be a slip for.
	meant string
	next  []*mention
}

// mentions has the roots of those trees. That of paths has an anchor for its first word: "", "~", "**" or ".".
type mentions struct {
	commands, paths mention
	settings        engine.Settings
}

// restrictedTargets are those of a deny or ask rule. Examples stand in for a regular expression.
func restrictedTargets(rule engine.Permission) (all []engine.Target) {
	if rule.Action == toolcall.Allow {
		return nil
	}
	for _, target := range rule.Targets {
		if !target.Regexp {
			all = append(all, target)
			continue
		}
		pattern := target.Command + target.Path
		examples := matching(pattern)
		if examples == nil {
			examples = []string{pattern} // it is plain text
		}
		for _, example := range examples {
			example = strings.TrimSpace(strings.TrimRight(example, `"`))
			if target.Command != "" {
				all = append(all, engine.Target{Command: example + "*"})
			} else {
				all = append(all, engine.Target{Path: "**/" + strings.Trim(example, "/") + "*", Writes: target.Writes})
			}
		}
	}
	return all
}

// await adds the mentions of a policy.
func (m *mentions) await(p *policy.Policy) {
	m.settings.Home = cmp.Or(m.settings.Home, p.Settings().Home)
	for _, rule := range p.Permissions() {
		for _, target := range restrictedTargets(rule) {
			m.of(target)
		}
	}
}

// of gives the mentions of a target's words up to its first wildcard, and adds those that are new.
func (m *mentions) of(target engine.Target) (chain []*mention) {
	at, words := &m.commands, strings.Fields(target.Command)
	if target.Path != "" {
		at, words = &m.paths, strings.Split(target.Path, "/")
		if !slices.Contains([]string{"", "~", "**"}, words[0]) {
			words = slices.Insert(words, 0, ".")
		}
		at, words = at.child(words[0], false), words[1:]
	}
	for _, word := range words {
		literal, open := strings.CutSuffix(word, "*")
		if literal == "" || strings.ContainsAny(literal, `*?['"\`) {
			break
		}
		at = at.child(literal, open)
		chain = append(chain, at)
		if open {
			break
		}
	}
	return chain
}

func (m *mention) child(word string, open bool) *mention {
	for _, child := range m.next {
		if child.word == word && child.open == open {
			return child
		}
	}
	m.next = append(m.next, &mention{word: word, open: open})
	return m.next[len(m.next)-1]
}

// follow notes recorded words, and reports whether they told anything new.
func (m *mention) follow(words []string, isProgram bool) (news bool) {
	if len(words) == 0 {
		return false
	}
	word := words[0]
	for _, child := range m.next {
		switch {
		case word == child.word || child.open && strings.HasPrefix(word, child.word):
			news = child.follow(words[1:], false) || news || !child.seen
			child.seen = true
		case !child.seen && (child.meant == "" || word < child.meant) && isTypo(child.word, word, isProgram):
			child.meant, news = strings.Clone(word), true
		}
	}
	return news
}

// note follows a call's commands or its file, and reports whether they told anything new.
func (m *mentions) note(call *toolcall.Call) (news bool) {
	if m.commands.next != nil && shellTools[call.Tool] != nil {
		for _, words := range commandsOf(call.Arguments) {
			news = m.commands.follow(words, true) || news
		}
	}
	if m.paths.next == nil {
		return news
	}
	named := gjson.GetMany(string(call.Arguments), "file_path", "path", "notebook_path", "absolute_path")
	file := cmp.Or(named[0].Str, named[1].Str, named[2].Str, named[3].Str)
	if file == "" {
		return news
	}
	if !path.IsAbs(file) {
		file = path.Join(call.Cwd, file)
	}
	follow := func(anchor, rest string) {
		news = m.paths.follow(strings.Split(anchor+"/"+rest, "/"), false) || news
	}
	project := cmp.Or(toolcall.CodingOf(call.Extra).ProjectDir, call.Cwd)
	for anchor, folder := range map[string]string{"": "", "~": m.settings.HomeOf(call.Cwd), ".": project} {
		if rest, inside := strings.CutPrefix(file, folder+"/"); inside {
			follow(anchor, rest)
		}
	}
	const deepest = 32
	parts := strings.SplitN(file, "/", deepest)
	for i := range parts {
		follow("**", strings.Join(parts[i:], "/"))
	}
	return news
}

// commandsOf gives the words of each simple command of a shell tool's call.
func commandsOf(arguments toolcall.JSON) (all [][]string) {
	given := gjson.Get(string(arguments), "cmd")
	if !given.Exists() {
		given = gjson.Get(string(arguments), "command")
	}
	text := given.Str
	if given.IsArray() {
		var words []string
		for _, word := range given.Array() {
			words = append(words, word.Str)
		}
		if len(words) != 3 || words[1] != "-c" && words[1] != "-lc" {
			return [][]string{words}
		}
		text = words[2]
	}
	script, err := shell.Parse(text)
	if err != nil {
		return [][]string{strings.Fields(text)}
	}
	for _, command := range script.Commands {
		all = append(all, command.Values())
	}
	return all
}

// suspects finds the commands and paths in deny and ask rules that were probably meant for recorded ones.
// A policy that also names the recorded one knows the two apart.
func (m *mentions) suspects(rules []engine.Permission) (found []run.Suspect) {
	named := map[string]bool{}
	for _, rule := range rules {
		for _, target := range restrictedTargets(rule) {
			written, meant, kind := m.spellings(target)
			named[kind+written] = true
			id := run.FindingID("s", rule.Text, string(rule.Action), kind, written)
			if meant != "" && !slices.ContainsFunc(found, func(other run.Suspect) bool { return other.ID == id }) {
				found = append(found, run.Suspect{
					ID: id, Rule: rule.ID, File: rule.File, Line: rule.Line, Kind: kind, Written: written, Meant: meant,
				})
			}
		}
	}
	return slices.DeleteFunc(found, func(s run.Suspect) bool { return named[s.Kind+s.Meant] })
}

// spellings are a target's words as they are written and, if one is a slip, as they were meant.
func (m *mentions) spellings(target engine.Target) (written, meant, kind string) {
	kind, separator := "command", " "
	if target.Path != "" {
		kind, separator = "path", "/"
	}
	var asWritten, asMeant []string
	for _, at := range m.of(target) {
		asWritten, asMeant = append(asWritten, at.word), append(asMeant, at.word)
		if !at.seen && at.meant != "" {
			asMeant[len(asMeant)-1] = at.meant
		}
	}
	if !slices.Equal(asWritten, asMeant) {
		meant = strings.Join(asMeant, separator)
	}
	return strings.Join(asWritten, separator), meant, kind
}
