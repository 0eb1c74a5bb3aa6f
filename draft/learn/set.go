package learn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
)

// A set is the values that something took, with the tasks that brought each. The zero value has none.
type set struct {
	values map[string]*value
	// tasks stops growing at mostTasks, where more could not change what is concluded.
	tasks map[int64]bool
	// open says that the values cannot be listed.
	open bool
}

const (
	mostTasks = 20_000
	// fewTasks is how many of a value's tasks are told apart.
	fewTasks = 4
)

type value struct {
	tasks []int64
	// uses are kept while the value has fewer than fewTasks.
	uses []use
}

// add gives up on the set past that many values.
func (s *set) add(text string, u use, most int) {
	if s.open {
		return
	}
	s.meet(u)
	v := s.values[text]
	if v == nil {
		if len(s.values) >= most {
			s.giveUp()
			return
		}
		v = new(value)
		s.values[strings.Clone(text)] = v
	}
	if len(v.tasks) == fewTasks {
		return
	}
	v.uses = append(v.uses, u)
	if !slices.Contains(v.tasks, u.task) {
		v.tasks = append(v.tasks, u.task)
	}
	if len(v.tasks) == fewTasks {
		v.uses = nil
	}
}

// meet counts a task that had a value, which need not be one to list.
func (s *set) meet(u use) {
	if s.values == nil {
		s.values, s.tasks = map[string]*value{}, map[int64]bool{}
	}
	if len(s.tasks) < mostTasks {
		s.tasks[u.task] = true
	}
}

func (s *set) giveUp() { *s = set{open: true} }

func (s *set) sorted() []string { return slices.Sorted(maps.Keys(s.values)) }

// A shape is all that decides whether a set is closed. Novel counts the tasks that bring a value which no other
// task has. Their share is Good and Turing's estimate of how often the next task will.
type shape struct{ tasks, values, novel int }

func (s shape) novelty() float64 { return float64(s.novel) / float64(max(1, s.tasks)) }

// uniques lists, by task, the values that only that task has.
func (s *set) uniques() map[int64][]string {
	all := map[int64][]string{}
	for text, v := range s.values {
		if len(v.tasks) == 1 {
			all[v.tasks[0]] = append(all[v.tasks[0]], text)
		}
	}
	return all
}

func (s *set) shape() shape {
	return shape{tasks: len(s.tasks), values: len(s.values), novel: len(s.uniques())}
}

// closed applies a test to the set. It also marks as fragile the uses of each value that is unique to a task, if
// the set would be closed without that task, unless the rule would then admit the value all the same.
func (s *set) closed(t *traffic, test func(shape) bool, admitted func(text string, without int64) bool) bool {
	if s.open {
		return false
	}
	whole := s.shape()
	for task, texts := range s.uniques() {
		if !test(shape{tasks: whole.tasks - 1, values: whole.values - len(texts), novel: whole.novel - 1}) {
			continue
		}
		for _, text := range texts {
			if admitted == nil || !admitted(text, task) {
				t.depend(s.values[text].uses...)
			}
		}
	}
	return test(whole)
}

func always(shape) bool { return true }

func (s *set) evidence(noun, unit string) string {
	whole := s.shape()
	return fmt.Sprintf("%s in %s, of which %s had one that no other %s had",
		human.Count(whole.values, noun), human.Count(whole.tasks, unit), human.Int(whole.novel), unit)
}

// A guard follows something that a rule forbids if the traffic never has it.
type guard struct{ breaches set }

func (g *guard) breach(u use) { g.breaches.add("", u, 1) }

// holds also marks the breaches as fragile if one task has them all.
func (g *guard) holds(t *traffic) bool {
	g.breaches.closed(t, always, nil)
	return len(g.breaches.values) == 0
}
