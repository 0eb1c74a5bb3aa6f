package claude

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// What decisions call Claude Code's own behaviour.
const (
	noRule        = "no rule allows it"
	needsNone     = "the tool needs no permission"
	noArguments   = "the call's arguments were not recorded"
	defaultPrefix = "default: "
)

// A request is one call before a policy.
type request struct {
	*Policy
	place
	tool      string
	arguments string
	coding    toolcall.Coding
	// mode is the one that the call is replayed in. modeKept says that it is the session's, and not the default.
	mode     entry
	modeKept bool
	// bearing is what in the policy may apply to the call.
	bearing []string
	// explaining says to note the steps.
	explaining bool
	steps      []step
	// forHooks is the call, if hooks may be run on it. hooksSaid sums up their replies.
	forHooks  *toolcall.Call
	hooksSaid string
}

func (p *Policy) newRequest(call *toolcall.Call) *request {
	q := &request{Policy: p, coding: toolcall.CodingOf(call.Extra), tool: canonical(call.Tool)}
	q.place = placeOf(call, p.settings)
	q.mode, q.modeKept = p.modeOf(q.coding.PermissionMode)
	q.arguments = string(call.Arguments)
	if _, builtin := tools[q.tool]; !builtin && call.Server != "" && !strings.HasPrefix(q.tool, mcpPrefix) {
		q.tool = mcpPrefix + mcpName(call.Server) + "__" + mcpName(q.tool)
	}
	return q
}

// mcpName is how Claude Code spells a server or a tool within a tool's name.
func mcpName(name string) string {
	return strings.Map(func(c rune) rune {
		if c == '-' || isIdentifier(string(c)) {
			return c
		}
		return '_'
	}, name)
}

func (q *request) argument(name string) gjson.Result { return gjson.Get(q.arguments, name) }

// restrictions is the ruling of the deny and ask rules that fit.
func (q *request) restrictions(among ruleLists, fits func(*rule) fit) ruling {
	return q.find(among.deny, fits).at(denies).and(q.find(among.ask, fits).at(insists))
}

// ruling is that of the hooks and the permissions, and then of the sandbox.
func (q *request) ruling() ruling { return q.hooked(q.permitted).and(q.sandboxLimits()) }

// permitted applies deny and ask rules, then the tool's own checks, then allow rules for the whole tool.
func (q *request) permitted() ruling {
	if q.tool == "EndConversation" { // no rule applies to it
		return byDefault(runs, needsNone)
	}
	rules := q.forWholeCall()
	whole := q.restrictions(rules, q.fitsWholeCall)
	if whole.least == denies {
		return whole
	}
	allowed := q.find(rules.allow, func(r *rule) fit {
		if !r.bare() {
			return no
		}
		return q.unlessDropped(r, r.fitsName(q.tool))
	})
	return whole.and(q.byTool().unless(allowed))
}

// fitsWholeCall is how surely a deny or ask rule covers the call by its tool or by a parameter.
func (q *request) fitsWholeCall(r *rule) fit {
	if r.bare() && r.Action == toolcall.Ask && r.tool == bash && q.tool == bash {
		return yes - q.sandbox().fit // the sandbox stands in for this prompt
	}
	if !r.bare() && r.parameter == "" {
		return no
	}
	named := r.fitsName(q.tool)
	if r.bare() || named == no {
		return named
	}
	if q.arguments == "" {
		return maybe
	}
	value := q.argument(r.parameter)
	if !value.Exists() || value.Type == gjson.Null || value.Type == gjson.JSON || !r.value.matches(value.String()) {
		return no
	}
	if r.command != nil { // Bash(timeout:*) can mean the command or the parameter
		return maybe
	}
	return named
}

func (q *request) byTool() ruling {
	known := tools[q.tool]
	switch known.kind {
	case freeTool:
		if q.tool == "AskUserQuestion" && q.neverAsks() {
			return byDefault(insists, "the tool needs a person")
		}
		return byDefault(runs, needsNone)
	case promptingTool:
		return byDefault(prompts, noRule)
	case unknownTool:
		if !strings.Contains(q.tool, "_") && q.tool != strings.ToLower(q.tool) {
			return perhaps(prompts, "the tool is neither an MCP tool nor one that this version of Claude Code has")
		}
		return byDefault(prompts, noRule)
	case agentTool:
		return q.agent()
	default:
		return q.byArgument(known)
	}
}

func (q *request) byArgument(known tool) ruling {
	given := q.argument(known.argument)
	searchesCwd := known.argument == "path" && q.arguments != "" && given.Type == gjson.Null
	if q.tool == "Skill" && !given.Exists() {
		given = q.argument("command") // as earlier versions called it
	}
	if q.arguments == "" && known.kind == editTool && q.coding.EditedPath != "" {
		given = gjson.Result{Type: gjson.String, Str: q.coding.EditedPath}
	}
	if given.Type != gjson.String && !searchesCwd {
		return q.withoutArgument(known)
	}
	switch known.kind {
	case shellTool:
		return q.script(given.Str).unless(q.sandbox())
	case readTool:
		return q.readFile(q.resolve(q.cwd, given.Str))
	case editTool:
		return q.editFile(q.resolve(q.cwd, given.Str))
	case fetchTool:
		return q.fetch(given.Str)
	case skillTool:
		return q.skill(given.Str)
	default:
		return q.unreadable("PowerShell commands are not modelled")
	}
}

func (q *request) withoutArgument(known tool) ruling {
	doubt := noArguments
	if q.arguments != "" {
		doubt = "the call has no text in the argument " + known.argument
	}
	v := q.unreadable(doubt)
	if known.kind != readTool && known.kind != fetchTool && known.kind != skillTool {
		v = v.and(perhaps(protects, doubt))
	}
	return v
}

// unreadable is the ruling on a call that any of its tool's specifiers may match.
func (q *request) unreadable(doubt string) ruling {
	v := q.restrictions(q.ruleLists, func(r *rule) fit { return possibly(!r.bare() && r.appliesTo(q.tool)) })
	q.mayBear(func(r *rule) bool { return r.appliesTo(q.tool) })
	if kind := tools[q.tool].kind; kind == readTool || kind == editTool || kind == shellTool {
		q.anyFileMayBear()
		if q.noReadsOutside || q.noWritesOutside {
			v.most = denies
		}
	}
	v.most, v.doubt = max(v.most, prompts), doubt
	return v
}

func (q *request) agent() ruling {
	name := cmp.Or(q.argument("subagent_type").Str, "general-purpose")
	return byDefault(runs, needsNone).and(q.restrictions(q.ruleLists, func(r *rule) fit {
		if r.tool != q.tool || r.bare() {
			return no
		}
		if q.arguments == "" {
			return maybe
		}
		return max(surely(r.specifier == name), possibly(parseWildcard(r.specifier).matches(name)))
	}))
}

func (q *request) skill(name string) ruling {
	name = strings.TrimPrefix(strings.TrimSpace(name), "/")
	fits := func(r *rule) fit {
		if r.tool != q.tool || r.command == nil {
			return no
		}
		inPlugin := strings.HasSuffix(r.specifier, ":*") &&
			strings.HasPrefix(name, strings.TrimSuffix(r.specifier, "*"))
		return max(r.command.fit(name), r.command.fit("/"+name), surely(inPlugin))
	}
	own := perhaps(prompts, "whether a skill asks depends on its own file; add an allow or ask rule for it")
	switch q.coding.SkillGrants {
	case toolcall.GrantsNothing:
		own = byDefault(runs, "the skill asks for no permissions")
	case toolcall.GrantsTools:
		own = byDefault(prompts, "the skill asks for permissions")
	}
	return q.restrictions(q.ruleLists, fits).and(own.unless(q.find(q.allow, fits)))
}

// outcome lets the mode turn the ruling into an action.
func (q *request) outcome() engine.Outcome {
	v := q.ruling()
	action := q.actionAt(v.least)
	switch {
	case q.mode.text == auto && v.least < insists && v.most > runs && (v.least > runs || v.most < insists):
		return q.undecided(engine.ToClassifier, v, toolcall.Allow, toolcall.Deny)
	case q.mode.text == plan && tools[q.tool].kind == editTool && v.least < denies && v.builtin != ownFiles:
		const why = "in the mode plan, edits wait for a person to approve the plan and choose a mode"
		return q.undecided(why, v, toolcall.Allow, toolcall.Deny)
	case q.mode.text == auto && v.least == runs && v.most > runs:
		return q.undecided(v.doubt, v, toolcall.Allow, toolcall.Deny)
	case action != q.actionAt(v.most):
		return q.undecided(v.doubt, v, action, q.actionAt(v.most))
	}
	match := q.reason(v, action)
	if argument := tools[q.tool].argument; argument != "" && action != toolcall.Allow {
		match.Paths = []string{argument}
	}
	return engine.DecidedBy(action, match)
}

// reason names the rule, the mode or the built-in behaviour that gave an action.
func (q *request) reason(v ruling, action toolcall.Action) toolcall.Match {
	code := "DEFAULT_" + string(action)
	byMode := v.least > runs && v.least < denies && action != toolcall.Ask
	switch {
	case v.rule != nil && (!byMode || v.least == insists):
		return v.rule.Match("RULE_" + string(action))
	case byMode || v.builtin == acceptedEdit:
		return q.modeRule(action).Match(code)
	}
	return engine.Rule{ID: defaultPrefix + cmp.Or(v.builtin, "nothing objects")}.Match(code)
}

// unlessDropped doubts an allow rule that the mode auto may drop, as it does those that let any code run.
func (q *request) unlessDropped(r *rule, f fit) fit {
	if q.mode.text == auto && r.coversAnyCode() {
		return min(f, maybe)
	}
	return f
}

// sandbox is whether the call's command runs in the sandbox instead of asking.
func (q *request) sandbox() found {
	if !q.sandboxed || q.tool != bash || q.mode.text == plan || q.mode.text == auto {
		return found{}
	}
	return found{fit: q.autoAllowed(), builtin: "the command runs in the sandbox"}
}
