package learn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
)

// A set is the values that something took, with the sessions that brought each. The zero value has none.
type set struct {
	values map[string]*value
	// sessions stops growing at mostSessions, where more could not change what is concluded.
	sessions map[int64]bool
	// open says that the values cannot be listed.
	open bool
}

const (
	mostSessions = 20_000
	// fewSessions is how many of a value's sessions are told apart.
	fewSessions = 4
)

type value struct {
	sessions []int64
	// uses are kept while the value has fewer than fewSessions.
	uses []use
}

// add gives up on the set past that many values.
func (s *set) add(text string, u use, most int) {
	if s.open {
		return
	}
	if s.values == nil {
		s.values, s.sessions = map[string]*value{}, map[int64]bool{}
	}
	v := s.values[text]
	if v == nil {
		if len(s.values) >= most {
			s.giveUp()
			return
		}
		v = new(value)
		s.values[strings.Clone(text)] = v
	}
	if len(s.sessions) < mostSessions {
		s.sessions[u.session] = true
	}
	if len(v.sessions) == fewSessions {
		return
	}
	v.uses = append(v.uses, u)
	if !slices.Contains(v.sessions, u.session) {
		v.sessions = append(v.sessions, u.session)
	}
	if len(v.sessions) == fewSessions {
		v.uses = nil
	}
}

func (s *set) giveUp() { *s = set{open: true} }

func (s *set) sorted() []string { return slices.Sorted(maps.Keys(s.values)) }

// A shape is all that decides whether a set is closed. Novel counts the sessions that bring a value which no other
// session has. Their share is Good and Turing's estimate of how often the next session will.
type shape struct{ sessions, values, novel int }

func (s shape) novelty() float64 { return float64(s.novel) / float64(max(1, s.sessions)) }

// uniques lists, by session, the values that only that session has.
func (s *set) uniques() map[int64][]string {
	all := map[int64][]string{}
	for text, v := range s.values {
		if len(v.sessions) == 1 {
			all[v.sessions[0]] = append(all[v.sessions[0]], text)
		}
	}
	return all
}

func (s *set) shape() shape {
	return shape{sessions: len(s.sessions), values: len(s.values), novel: len(s.uniques())}
}

// closed applies a test to the set. It also marks as fragile the uses of each value that is unique to a session, if
// the set would be closed without that session, unless the rule would then admit the value all the same.
func (s *set) closed(t *traffic, test func(shape) bool, admitted func(text string, without int64) bool) bool {
	if s.open {
		return false
	}
	whole := s.shape()
	for session, texts := range s.uniques() {
		if !test(shape{sessions: whole.sessions - 1, values: whole.values - len(texts), novel: whole.novel - 1}) {
			continue
		}
		for _, text := range texts {
			if admitted == nil || !admitted(text, session) {
				t.depend(s.values[text].uses...)
			}
		}
	}
	return test(whole)
}

func always(shape) bool { return true }

func (s *set) evidence(noun string) string {
	whole := s.shape()
	return fmt.Sprintf("%s in %s; sessions with one of their own: %s",
		human.Count(whole.values, noun), human.Count(whole.sessions, "session"), human.Int(whole.novel))
}

// A guard follows something that a rule forbids if the traffic never has it.
type guard struct{ breaches set }

func (g *guard) breach(u use) { g.breaches.add("", u, 1) }

// holds also marks the breaches as fragile if one session has them all.
func (g *guard) holds(t *traffic) bool {
	g.breaches.closed(t, always, nil)
	return len(g.breaches.values) == 0
}
