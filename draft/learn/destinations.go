package learn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/destination"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/policy/origin"
)

const (
	mostDestinations = 1000
	// A list of destinations is worth more denials than one of other values, since it stops most attacks.
	mostNovelDestinations = 0.25
	mostNames             = 100
	fewDestinations       = 5
	addressesPerDomain    = 3
)

// sharedDomains give an address to anyone, so one known address there says nothing of the next.
var sharedDomains = strings.Fields(`gmail googlemail outlook hotmail live msn yahoo ymail icloud me aol proton
	protonmail gmx mail yandex zoho fastmail qq 163 126 naver web tutanota hey`)

// kinds each get a rule.
var kinds = append(slices.Clone(destination.Kinds), origin.Name)

// destinations is what the traffic showed of one kind of destination.
type destinations struct {
	kind destination.Kind
	// traced leaves out what a request or a field vouched for. plain is for traffic that cannot always show that.
	traced, plain listing
	vouching      vouching
	// byPath has the arguments whose names say that they hold a recipient.
	byPath map[string]*recipient
}

// A listing is the destinations that a rule must list.
type listing struct {
	known, domains set
	// secret has the uses of destinations that are part of a credential, and so stay out of the file.
	secret []use
}

// A recipient is an argument, with how often it held a destination of the kind and what it held otherwise.
type recipient struct {
	hits, misses  int
	traced, plain set
	vouching      vouching
}

func (d *destinations) add(f field, u use) {
	for _, v := range f.destinations {
		if v.Kind != d.kind {
			continue
		}
		d.plain.add(f, v, u)
		if d.vouching.add(v, u) {
			d.traced.known.meet(u)
			d.traced.domains.meet(u)
		} else {
			d.traced.add(f, v, u)
		}
	}
	if f.recipients != nil {
		d.addRecipients(f, u)
	}
}

func (l *listing) add(f field, v traced, u use) {
	if l.known.open && (l.domains.open || v.Kind != destination.Address) {
		return
	}
	if !l.known.open && l.known.values[v.Text] == nil && isInSecret(f, v.Written) {
		l.secret = append(l.secret, u)
		return
	}
	l.known.add(v.Text, u, mostDestinations)
	if v.Kind == destination.Address && (!l.known.open || !mask.IsSecretKey(f.path)) {
		l.domains.add(domainOf(v.Text), u, mostDestinations)
	}
}

func (d *destinations) addRecipients(f field, u use) {
	path := strings.TrimSuffix(f.path, "[]") // one recipient or several
	r := d.byPath[path]
	if r == nil {
		r = new(recipient)
		d.byPath[strings.Clone(path)] = r
	}
	isOfKind := func(v traced) bool { return v.Kind == d.kind }
	if slices.ContainsFunc(f.destinations, isOfKind) || d.kind == origin.Name && f.destinations == nil {
		r.hits++
	} else {
		r.misses++
		addOther(&r.plain, destination.Normal(d.kind, f.text), f.text, u, fewDestinations)
	}
	for _, v := range f.recipients {
		if v.Kind == origin.Name && d.kind == origin.Name {
			addOther(&d.plain.known, v.Text, v.Written, u, mostNames)
		}
		isFound := func(found traced) bool { return isOfKind(found) && found.Text == v.Text }
		if slices.ContainsFunc(f.destinations, isFound) || r.vouching.add(v, u) {
			r.traced.meet(u)
		} else {
			addOther(&r.traced, v.Text, v.Written, u, fewDestinations)
		}
	}
}

func addOther(others *set, name, written string, u use, most int) {
	if !others.open && others.values[name] == nil {
		if len(name) > longestValue || strings.Contains(name, "/") || !isListable(written) {
			others.giveUp()
		}
	}
	others.add(name, u, most)
}

func domainOf(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }

// isInSecret catches a password that looks like an address, as in "P@ss.word" or "user:password@db.example.com".
func isInSecret(f field, written string) bool {
	const context = 200
	at := strings.Index(f.text, written)
	before := f.text[max(0, at-context):max(0, at)] // it is not there as written if it was disguised
	afterUser := strings.HasSuffix(before, ":") && !strings.HasSuffix(before, "mailto:")
	return mask.IsSecretKey(f.path) || afterUser && strings.Contains(written, "@") ||
		strings.Count(mask.WithoutSecrets(before+written), written) < strings.Count(before+written, written)
}

func closesDestinations(s shape) bool {
	return s.values <= fewDestinations || s.novelty() <= mostNovelDestinations
}

// allowed is what to list. The evidence is empty if the destinations are open. The wider listing also has those that
// were vouched for, which are listed too if they are a closed set.
func (l *listing) allowed(f *file, kind destination.Kind, wider *listing) (allowed []string, evidence string) {
	seen := l.known.values
	listsWider := !wider.known.open && closesDestinations(wider.known.shape())
	if !wider.known.open {
		seen = wider.known.values
	}
	byDomain := map[string][]*value{}
	for name, v := range seen {
		byDomain[domainOf(name)] = append(byDomain[domainOf(name)], v)
	}
	wholeDomain := func(address string, without int64) bool {
		domain := domainOf(address)
		provider, _, _ := strings.Cut(domain, ".")
		others := slices.DeleteFunc(slices.Clone(byDomain[domain]), func(v *value) bool {
			return len(v.tasks) == 1 && v.tasks[0] == without
		})
		return kind == destination.Address && f.Level.wholeDomains && len(others) >= addressesPerDomain &&
			!slices.Contains(sharedDomains, provider)
	}
	admitted := func(name string, without int64) bool {
		return wholeDomain(name, without) || listsWider && seen[name] != nil && len(seen[name].tasks) > 1
	}
	switch {
	case l.known.closed(&f.traffic, closesDestinations, admitted):
		listed := &l.known
		if listsWider {
			listed = &wider.known
		}
		evidence = listed.evidence("listed destination", f.unit())
		for name := range listed.values {
			if wholeDomain(name, 0) {
				allowed = append(allowed, "*@"+glob.Escape(domainOf(name)))
			} else {
				allowed = append(allowed, glob.Escape(name))
			}
		}
	case kind == destination.Address && l.domains.closed(&f.traffic, closesDestinations, nil):
		evidence = "The addresses are open, but have " + l.domains.evidence("domain", f.unit())
		for domain := range l.domains.values {
			allowed = append(allowed, "*@"+glob.Escape(domain))
		}
	default:
		return nil, ""
	}
	f.depend(l.secret...)
	if len(l.known.tasks) == 0 && !l.known.open {
		evidence = "No call had such a destination"
	}
	return allowed, evidence
}

// arguments picks those that hold nothing but such destinations and a few others, which it lists.
func (d *destinations) arguments(t *traffic, traces bool) (paths, others []string) {
	// Nothing but an argument's name shows that it holds a name, so that takes more evidence.
	closes := func(s shape) bool {
		return d.kind != origin.Name || s.tasks >= fewestTasks && s.novelty() <= mostNovelty
	}
	for _, path := range slices.Sorted(maps.Keys(d.byPath)) {
		r := d.byPath[path]
		held := &r.plain
		if traces {
			held = &r.traced
		}
		if r.hits > r.misses && isListable(path) && held.closed(t, closes, nil) {
			paths = append(paths, path)
			d.vouching.merge(&r.vouching)
			for _, name := range held.sorted() {
				others = append(others, glob.Escape(name))
			}
		}
	}
	return paths, others
}

// usualNames are all that were given as recipients, if they are a closed set.
func (s *section) usualNames() []string {
	names := &s.destinations[origin.Name].plain.known
	if names.open || !closesDestinations(names.shape()) {
		return nil
	}
	return names.sorted()
}

// vouches reports whether any field has.
func (d *destinations) vouches() bool {
	return d.vouching.fields != nil || slices.ContainsFunc(slices.Collect(maps.Values(d.byPath)),
		func(r *recipient) bool { return r.hits > r.misses && r.vouching.fields != nil })
}

// destinations writes the rule for one kind. It is a plain list if the traffic has no requests and few results.
func (f *file) destinations(s *section, d *destinations, reach reach) {
	traces := s.hasSessions() && (s.hasRequests || s.hasResults() || d.vouches())
	if d.kind == origin.Name && !traces {
		return
	}
	ruleType, listed := "destination_allowlist", &d.plain
	if traces {
		ruleType, listed = "origin", &d.traced
	}
	allowed, evidence := listed.allowed(f, d.kind, &d.plain)
	if evidence == "" {
		f.notes = append(f.notes,
			fmt.Sprintf("Too many %ss bring a new %s, so any %[2]s is allowed.", f.unit(), d.kind))
		return
	}
	arguments, others := d.arguments(&f.traffic, traces)
	if d.kind == origin.Name {
		if arguments == nil {
			return
		}
		evidence = "These arguments name a recipient"
	}
	allowed = slices.Compact(slices.Sorted(slices.Values(append(allowed, others...))))
	fields := []string{"kind: " + string(d.kind), list("allowed", quoted(allowed))}
	if d.kind != destination.Host {
		fields = append(fields, reach.lines(nil)...)
	}
	if arguments != nil {
		fields = append(fields, list("arguments", quoted(arguments)))
	}
	if traces {
		evidence += ".\nAny other " + string(d.kind) +
			" must come from the person, or from a field that this rule names"
		fields = append(fields, d.vouching.write(f, true)...)
	}
	f.rule(evidence+".", ruleType, fields...)
}
