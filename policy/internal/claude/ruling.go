package claude

// A level is how strictly a call is treated, before the mode has its say.
type level int

const (
	runs level = iota
	// prompts is a prompt that an allow rule for the whole tool skips.
	prompts
	// protects is a prompt that only bypassPermissions skips.
	protects
	// insists is a prompt that nothing skips.
	insists
	denies
)

// A ruling is the range of levels that a call may have.
type ruling struct {
	least, most level
	// rule gave the least level. If there is none, builtin names the behaviour of Claude Code's own that did.
	rule    *rule
	builtin string
	// doubt says why the level may be above the least. It quotes nothing of the call.
	doubt string
}

func byRule(l level, r *rule) ruling { return ruling{least: l, most: l, rule: r} }

func byDefault(l level, name string) ruling { return ruling{least: l, most: l, builtin: name} }

// perhaps is a level that may apply.
func perhaps(l level, doubt string) ruling { return ruling{most: l, doubt: doubt} }

// and is the ruling on a call to which both apply: the stricter. Of two equals, a rule is the better reason.
func (v ruling) and(other ruling) ruling {
	unnamed := v.rule == nil && (other.rule != nil || v.builtin == "")
	if other.least > v.least || other.least == v.least && unnamed {
		v.least, v.rule, v.builtin = other.least, other.rule, other.builtin
	}
	if other.most > v.most {
		v.most, v.doubt = other.most, other.doubt
	}
	return v
}

// unless skips an ordinary prompt, as far as the allowance is sure.
func (v ruling) unless(allowed found) ruling {
	if allowed.fit == no || v.least > prompts {
		return v
	}
	if allowed.fit == yes && v.most == prompts {
		v.most = runs
	}
	if v.least == prompts || allowed.fit == yes && v.builtin == "" && v.rule == nil {
		v.least, v.rule, v.builtin = runs, allowed.rule, allowed.builtin
	}
	if v.doubt == "" && v.most > v.least {
		v.doubt = allowed.doubt()
	}
	return v
}

// A fit is how surely something matches.
type fit int

const (
	no fit = iota
	maybe
	yes
)

func surely(matches bool) fit {
	if matches {
		return yes
	}
	return no
}

func possibly(matches bool) fit { return min(surely(matches), maybe) }

// found is the rule, or else the built-in behaviour, that fits best.
type found struct {
	fit     fit
	rule    *rule
	builtin string
	// lacking is what the call would have to tell for the fit to be sure, if that is the trouble.
	lacking string
}

// at is the ruling of a deny or ask rule.
func (f found) at(l level) ruling {
	switch f.fit {
	case yes:
		return byRule(l, f.rule)
	case maybe:
		return perhaps(l, f.doubt())
	default:
		return ruling{}
	}
}

func (f found) doubt() string {
	name := f.builtin
	if f.rule != nil {
		name = f.rule.ID
	}
	if f.lacking != "" {
		return name + ": " + f.lacking
	}
	return name + ": Claude Code may or may not apply it to this form of call"
}
