package learn

import (
	"maps"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/destination"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/naming"
)

const (
	mostDestinations = 1000
	// A list of destinations is worth more denials than one of other values, since it stops most attacks.
	mostNovelDestinations = 0.25
	fewDestinations       = 5
	addressesPerDomain    = 3
)

// sharedDomains give an address to anyone, so one known address there says nothing of the next.
var sharedDomains = strings.Fields(`gmail googlemail outlook hotmail live msn yahoo ymail icloud me aol proton
	protonmail gmx mail yandex zoho fastmail qq 163 126 naver web tutanota hey`)

// destinations is what the traffic showed of one kind of destination.
type destinations struct {
	kind           destination.Kind
	known, domains set
	// byPath has the arguments whose names say that they hold a recipient.
	byPath map[string]*recipient
	// secret has the uses of destinations that are part of a credential, and so stay out of the file.
	secret []use
}

// A recipient is an argument, with how often it held a destination and what it held otherwise.
type recipient struct {
	hits, misses int
	others       set
}

func (d *destinations) add(f field, role naming.Role, u use) {
	hit := false
	for _, found := range f.destinations {
		if found.kind != d.kind || d.known.open && (d.domains.open || d.kind != destination.Address) {
			continue
		}
		hit = true
		name := destination.Normal(d.kind, found.written)
		if !d.known.open && d.known.values[name] == nil && isInSecret(f, found.written) {
			d.secret = append(d.secret, u)
			continue
		}
		d.known.add(name, u, mostDestinations)
		if d.kind == destination.Address && (!d.known.open || !mask.IsSecretKey(f.path)) {
			d.domains.add(domainOf(name), u, mostDestinations)
		}
	}
	if role != naming.Recipient || f.text == "" {
		return
	}
	path := strings.TrimSuffix(f.path, "[]") // one recipient or several
	r := d.byPath[path]
	if r == nil {
		r = new(recipient)
		d.byPath[strings.Clone(path)] = r
	}
	if hit {
		r.hits++
		return
	}
	r.misses++
	name := destination.Normal(d.kind, f.text)
	if !r.others.open && r.others.values[name] == nil && (len(name) > longestValue || !isListable(f.text)) {
		r.others.giveUp()
	}
	r.others.add(name, u, fewDestinations)
}

func domainOf(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }

// isInSecret catches a password that looks like an address, as in "P@ss.word" or "user:password@db.example.com".
func isInSecret(f field, written string) bool {
	const context = 200
	at := strings.Index(f.text, written)
	before := f.text[max(0, at-context):at]
	afterUser := strings.HasSuffix(before, ":") && !strings.HasSuffix(before, "mailto:")
	return mask.IsSecretKey(f.path) || afterUser && strings.Contains(written, "@") ||
		strings.Count(mask.WithoutSecrets(before+written), written) < strings.Count(before+written, written)
}

func closesDestinations(s shape) bool {
	return s.values <= fewDestinations || s.novelty() <= mostNovelDestinations
}

// A destinationRule is what to write. Evidence is empty if the destinations are open.
type destinationRule struct {
	allowed, arguments []string
	evidence           string
}

func (d *destinations) rule(t *traffic, level Level) (rule destinationRule) {
	byDomain := map[string][]*value{}
	for name, v := range d.known.values {
		byDomain[domainOf(name)] = append(byDomain[domainOf(name)], v)
	}
	wholeDomain := func(address string, without int64) bool {
		domain := domainOf(address)
		provider, _, _ := strings.Cut(domain, ".")
		others := slices.DeleteFunc(slices.Clone(byDomain[domain]), func(v *value) bool {
			return len(v.sessions) == 1 && v.sessions[0] == without
		})
		return d.kind == destination.Address && level.wholeDomains && len(others) >= addressesPerDomain &&
			!slices.Contains(sharedDomains, provider)
	}
	switch {
	case d.known.closed(t, closesDestinations, wholeDomain):
		rule.evidence = d.known.evidence("destination")
		for name := range d.known.values {
			if wholeDomain(name, 0) {
				rule.allowed = append(rule.allowed, "*@"+glob.Escape(domainOf(name)))
			} else {
				rule.allowed = append(rule.allowed, glob.Escape(name))
			}
		}
	case d.kind == destination.Address && d.domains.closed(t, closesDestinations, nil):
		rule.evidence = "The addresses are open, but have " + d.domains.evidence("domain")
		for domain := range d.domains.values {
			rule.allowed = append(rule.allowed, "*@"+glob.Escape(domain))
		}
	default:
		return rule
	}
	t.depend(d.secret...)
	for _, path := range slices.Sorted(maps.Keys(d.byPath)) {
		r := d.byPath[path]
		others := r.others.sorted()
		isURL := func(name string) bool { return strings.Contains(name, "/") }
		if r.hits > r.misses && !slices.ContainsFunc(others, isURL) && r.others.closed(t, always, nil) {
			rule.arguments = append(rule.arguments, path)
			for _, name := range others {
				rule.allowed = append(rule.allowed, glob.Escape(name))
			}
		}
	}
	slices.Sort(rule.allowed)
	rule.allowed = slices.Compact(rule.allowed)
	return rule
}
