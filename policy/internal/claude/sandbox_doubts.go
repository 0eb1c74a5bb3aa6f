package claude

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// This file tells one sandbox from another.

func (s *sandbox) texts(key string) (all []string) {
	for _, l := range s.lists[key] {
		all = append(all, l.text)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// sandboxMeaning is what the digest would not tell of the sandbox otherwise.
func (p *Policy) sandboxMeaning() (all []string) {
	for key := range p.box.switches {
		if key != sandboxAllowsKey && (key != sandboxKey || !p.sandboxed) {
			all = append(all, "sandbox "+key)
		}
	}
	if p.box.has(sandboxKey) && p.box.has(sandboxAllowsKey) {
		all = append(all, "sandbox "+sandboxAllowsKey)
	}
	for key, limits := range p.box.lists {
		for _, l := range limits {
			if strings.HasPrefix(l.text, "~") && !l.inherited {
				all = append(all, "home "+p.settings.Home)
			}
			// Which file has a permission decides whether a locked sandbox inherits it.
			locked := p.box.has(retriesKey) || p.box.has(managedHostsKey) || p.box.has(strictHostsKey)
			if locked || !l.inherited && (key != excludedKey || !p.sandboxed) {
				all = append(all, "sandbox "+key+" "+l.text)
			}
		}
	}
	return all
}

const sandboxRemedy = "the replay sees only the hosts and files that a command names; " +
	"try this with your builds, package managers and scripts"

func (p *Policy) sandboxDoubts(earlier *Policy) (all []engine.Doubt) {
	add := func(text, meaning string) {
		all = append(all, engine.Doubt{Text: text, Remedy: sandboxRemedy, Meaning: text + meaning})
	}
	was, is := &earlier.box, &p.box
	if was.has(sandboxKey) != is.has(sandboxKey) {
		if is.has(sandboxKey) {
			add("the sandbox is turned on", is.String())
		} else {
			add("the sandbox is turned off", was.String())
		}
		return all
	}
	for _, key := range sandboxSwitches {
		if key != sandboxAllowsKey && was.has(key) != is.has(key) { // the replay shows all that this one does
			value := is.has(key) != (key == retriesKey)
			add(key+" becomes "+strconv.FormatBool(value), "")
		}
	}
	for _, key := range sandboxLists {
		addEntries := func(verb string, entries, except []string) {
			const mostShown = 5
			entries = slices.DeleteFunc(entries, func(text string) bool { return slices.Contains(except, text) })
			if len(entries) > 0 {
				add(key+" "+verb+" "+human.List(entries, mostShown), strings.Join(entries, "\n"))
			}
		}
		addEntries("gains", is.texts(key), was.texts(key))
		addEntries("loses", was.texts(key), is.texts(key))
	}
	return all
}

// String is the same for sandboxes that have the same limits.
func (s *sandbox) String() string {
	lines := slices.Sorted(maps.Keys(s.switches))
	for _, key := range sandboxLists {
		lines = append(append(lines, key), s.texts(key)...)
	}
	return strings.Join(lines, "\n")
}
