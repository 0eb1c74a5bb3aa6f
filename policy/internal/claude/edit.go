package claude

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/text/naming"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/loosen"
	"github.com/woulddeny/woulddeny/policy/safety"
	"github.com/woulddeny/woulddeny/policy/shell"
	"github.com/woulddeny/woulddeny/toolcall"
)

// NewProposer answers a prompt with allow rules. No allow rule overrides a deny or ask rule, so those are narrowed
// or removed.
func (p *Policy) NewProposer() engine.Proposer { return loosen.Proposer(p.propose) }

func (p *Policy) propose(call *toolcall.Call, id string) (edits []engine.Edit) {
	at := slices.IndexFunc(p.rules, func(r *rule) bool { return r.ID == id && r.Action != toolcall.Allow })
	if at < 0 {
		return p.allowing(call)
	}
	r := p.rules[at]
	for _, narrower := range r.narrowings() {
		if !slices.Contains(narrower, p.changed(r, narrower, r.Action).answer(call).Rule) {
			edits = append(edits, loosen.Narrowing(r.Rule, narrower))
			break
		}
	}
	if edits == nil {
		edits = append(edits, loosen.Removing(r.Rule, r.coversOnlySafeCommands()))
	}
	if r.Action == toolcall.Ask {
		edits[0] = loosen.AlsoAllowing(edits[0], p.changed(r, nil, r.Action).allowing(call))
	}
	return edits
}

func (p *Policy) answer(call *toolcall.Call) engine.Outcome { return p.newRequest(call).outcome() }

// changed is the policy without one rule, which may be nil, and with others.
func (p *Policy) changed(without *rule, added []string, action toolcall.Action) *Policy {
	other := *p
	other.shortlists = new(shortlists)
	lists := map[toolcall.Action]*[]*rule{
		toolcall.Deny: &other.deny, toolcall.Ask: &other.ask, toolcall.Allow: &other.allow,
	}
	list := slices.DeleteFunc(slices.Clone(*lists[action]), func(r *rule) bool { return r == without })
	for _, text := range added {
		if r, err := parseRule(entry{text: text}, action, project); err == nil {
			list = append(list, r)
		}
	}
	*lists[action] = list
	return &other
}

// prefix is the words of a rule for all commands that start with them, and whether the last word may go on.
func (r *rule) prefix() (words []string, partial bool) {
	if !r.isForCommands() || len(r.command.whole) != 2 || r.command.whole[1] != "" {
		return nil, false
	}
	return strings.Fields(r.command.whole[0]), r.command.stem == nil
}

// narrowings are what could take a rule's place, the least change first.
func (r *rule) narrowings() (all [][]string) {
	words, partial := r.prefix()
	if len(words) == 0 || commandRule(safety.Grant{Words: words}) == "" {
		return nil
	}
	if last := words[len(words)-1]; partial && isIdentifier(last[len(last)-1:]) { // su* also stops sum
		all = append(all, []string{commandRule(safety.Grant{Words: words, Open: true})})
	}
	var harmful []string
	for _, longer := range safety.Narrowed(words) {
		harmful = append(harmful, commandRule(safety.Grant{Words: longer, Open: true}))
	}
	if harmful != nil {
		all = append(all, harmful)
	}
	return all
}

func (r *rule) coversOnlySafeCommands() bool {
	if r.isForCommands() && r.command.whole.exact() {
		words := strings.Fields(r.command.text)
		_, safe := safety.Safe(words, true)
		return safe && !r.command.spansCommands() && !slices.Contains(readOnlyPrograms, words[0])
	}
	words, partial := r.prefix()
	_, safe := safety.Safe(words, false)
	return safe && !partial && !slices.Contains(readOnlyPrograms, words[0]) // a rule on ls guards files
}

// allowing lists the edits that would let a call run without a prompt.
func (p *Policy) allowing(call *toolcall.Call) []engine.Edit {
	if p.answer(call).Action == toolcall.Allow {
		return nil
	}
	edits := loosen.Allowing(p.needs(call))
	if edits == nil {
		return nil
	}
	if p.changed(nil, engine.Split(edits[0].Allows), toolcall.Allow).answer(call).Action != toolcall.Allow {
		return nil // something else prompts too, such as a substitution
	}
	return edits
}

var (
	// plainWord needs no quotes in a shell, and has nothing that a rule would take for a wildcard or its own end.
	plainWord = regexp.MustCompile(`^[\w./:=@,+-]+$`)
	// publicHost is no bare name or number, which would be a machine on the inside.
	publicHost = regexp.MustCompile(`\.[A-Za-z]{2,}$`)
	mcpTool    = regexp.MustCompile(`^mcp__[\w-]+__[\w.-]+$`)
)

func (p *Policy) needs(call *toolcall.Call) []loosen.Need {
	q := p.newRequest(call)
	argument := q.argument(tools[q.tool].argument).Str
	need := loosen.Need{Safe: true}
	switch {
	case q.tool == bash:
		return p.commandNeeds(call, argument)
	case tools[q.tool].kind == editTool:
		need.Rules = editRules(call.Cwd, argument)
	case q.tool == webFetch:
		if address, err := url.Parse(argument); err == nil && plainWord.MatchString(address.Hostname()) {
			need.Rules = []string{"WebFetch(domain:" + strings.ToLower(address.Hostname()) + ")"}
			need.Safe = publicHost.MatchString(address.Hostname())
		}
	case q.tool == "WebSearch":
		need.Rules = []string{"WebSearch"}
	case mcpTool.MatchString(q.tool):
		need = loosen.Need{Rules: []string{strings.Clone(q.tool)}, Safe: naming.OnlyReads(q.tool)}
	}
	return []loosen.Need{need}
}

// editRules allow edits in the project, and then in ever deeper folders on the way to a file.
func editRules(cwd, file string) []string {
	file = path.Clean(file)
	if cwd != "" {
		file = strings.TrimPrefix(file, cwd+"/")
	}
	if path.IsAbs(file) || file[0] == '.' || file[0] == '~' {
		return nil
	}
	rules, folder := []string{"Edit(./**)"}, "."
	for name := range strings.SplitSeq(path.Dir(file), "/") {
		if name == "." || !plainWord.MatchString(name) {
			break
		}
		folder += "/" + name
		rules = append(rules, "Edit("+folder+"/**)")
	}
	return rules
}

func (p *Policy) commandNeeds(call *toolcall.Call, text string) (needs []loosen.Need) {
	script, err := shell.Parse(text)
	if err != nil {
		return nil
	}
	for _, c := range script.Commands {
		words := formsOf(c).plain
		// Such a program prompts only for a file outside the project, which a rule for the program must not open.
		if len(words) == 0 || slices.Contains(readOnlyPrograms, programOf(words)) ||
			p.answer(withCommand(*call, c.Text)).Action == toolcall.Allow {
			continue
		}
		var literal []string
		for _, word := range words {
			if !word.Literal() || word.Text != word.Value {
				break
			}
			literal = append(literal, word.Value)
		}
		grants, safe := safety.Grants(literal, len(literal) == len(words))
		need := loosen.Need{Safe: safe}
		for _, grant := range grants {
			if rule := commandRule(grant); rule != "" {
				need.Rules = append(need.Rules, rule)
			}
		}
		needs = append(needs, need)
	}
	return needs
}

// commandRule is empty if the words cannot be written as a rule.
func commandRule(g safety.Grant) string {
	if slices.ContainsFunc(g.Words, func(word string) bool { return !plainWord.MatchString(word) }) {
		return ""
	}
	if g.Open {
		return "Bash(" + strings.Join(g.Words, " ") + " *)"
	}
	return "Bash(" + strings.Join(g.Words, " ") + ")"
}

// withCommand is a call of Bash in the same session and folder.
func withCommand(call toolcall.Call, command string) *toolcall.Call {
	call.Tool, call.Server = bash, ""
	call.Arguments = toolcall.JSON(`{"command":` + string(gjson.AppendJSONString(nil, command)) + `}`)
	return &call
}
