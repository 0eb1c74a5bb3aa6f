package claude

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/loosen"
)

// Rewrite changes only the lists that the edits touch, and keeps their layout.
func (p *Policy) Rewrite(edits []engine.Edit) ([]engine.Source, error) {
	replaced, allows, err := loosen.Merge(edits)
	if err != nil {
		return nil, err
	}
	sources := slices.Clone(p.sources)
	textOf := func(file string) *string {
		at := slices.IndexFunc(sources, func(s engine.Source) bool { return s.File == file })
		return &sources[at].Text
	}
	home := sources[0].File // of the new allow rules
	if len(p.allow) > 0 {
		home = p.allow[0].File
	}
	for _, r := range p.rules {
		if narrowed, edited := replaced[r.ID]; edited {
			text := textOf(r.File)
			*text, home = withoutRule(*text, r, narrowed), r.File
		}
	}
	if allows != nil {
		text := textOf(home)
		*text = withAllowed(*text, allows)
	}
	return sources, nil
}

// items are a list's values, with their places in the text.
func items(list gjson.Result) (all []gjson.Result) {
	list.ForEach(func(_, value gjson.Result) bool {
		all = append(all, value)
		return true
	})
	return all
}

func endOf(value gjson.Result) int { return value.Index + len(value.Raw) }

// spaceBefore is the white space that ends at a place.
func spaceBefore(text string, at int) string {
	return text[len(strings.TrimRight(text[:at], " \t\r\n")):at]
}

// separator is what stands between items that are laid out like this one.
func separator(text string, item gjson.Result) string {
	space := spaceBefore(text, item.Index)
	if at := strings.LastIndex(space, "\n"); at >= 0 {
		return "," + newlineOf(text) + space[at+1:]
	}
	return ", "
}

func newlineOf(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func quotedRules(rules []string, separator string) string {
	return `"` + strings.Join(rules, `"`+separator+`"`) + `"` // they hold nothing that JSON escapes
}

func withoutRule(text string, r *rule, narrowed []string) string {
	list := gjson.Get(text, "permissions."+verb(r.Action))
	all := items(list)
	at := slices.IndexFunc(all, func(item gjson.Result) bool {
		written := strings.TrimSpace(item.Str)
		return r.ID == written || strings.HasPrefix(r.ID, written+" #")
	})
	switch item := all[at]; {
	case narrowed != nil:
		return text[:item.Index] + quotedRules(narrowed, separator(text, item)) + text[endOf(item):]
	case len(all) == 1:
		return text[:list.Index] + "[]" + text[endOf(list):]
	case at == 0:
		return text[:item.Index] + text[all[1].Index:]
	default:
		return text[:endOf(all[at-1])] + text[endOf(item):]
	}
}

func withAllowed(text string, rules []string) string {
	if !gjson.Get(text, "permissions").Exists() {
		text = withKey(text, strings.Index(text, "{"), `"permissions": {}`)
	}
	if permissions := gjson.Get(text, "permissions"); !permissions.Get("allow").Exists() {
		text = withKey(text, permissions.Index, `"allow": []`)
	}
	list := gjson.Get(text, "permissions.allow")
	all := items(list)
	if len(all) == 0 {
		return text[:list.Index] + "[" + quotedRules(rules, ", ") + "]" + text[endOf(list):]
	}
	last := all[len(all)-1]
	between := separator(text, last)
	return text[:endOf(last)] + between + quotedRules(rules, between) + text[endOf(last):]
}

// withKey puts a member first in the object that opens at a place.
func withKey(text string, opening int, member string) string {
	inside := text[opening+1:]
	rest := strings.TrimLeft(inside, " \t\r\n")
	if strings.HasPrefix(rest, "}") {
		return text[:opening+1] + member + rest
	}
	space := inside[:len(inside)-len(rest)]
	return text[:opening+1] + space + member + "," + cmp.Or(space, " ") + rest
}
