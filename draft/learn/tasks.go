package learn

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/toolcall/record"
)

// tasks tells which sessions repeat one task, and so are no evidence for each other. They are those that open with
// the same request, unless the same first call shows them to work on different data. Without a request, they
// are those that open with the same lookup and get the same answer.
type tasks struct {
	ofSession map[int64]int64
	// openings has, for each request, the results that each first call was seen to give.
	openings map[uint64]map[uint64][]uint64
	// lookups counts the sessions without a request that open alike.
	lookups map[uint64]int
}

// One task has only so many first calls, and each of those so many results. A request with more is a standing order.
const mostOpenings, mostResults = 20, 3

// A lookup is a sign of a task if its answer is long enough to tell, and it does not open session after session.
const shortestAnswer, mostRepeats = 64, 20

func (t *tasks) of(r *record.Record) int64 {
	task, known := t.ofSession[r.Group()]
	if known {
		return task
	}
	if t.ofSession == nil {
		*t = tasks{map[int64]int64{}, map[uint64]map[uint64][]uint64{}, map[uint64]int{}}
	}
	task = r.Group()
	if r.UserRequest != "" {
		task = int64(t.opened(r))
	} else if len(r.Result) >= shortestAnswer && r.Session != "" {
		lookup := hash(r.Agent, r.Tool, string(r.Result))
		t.lookups[lookup]++
		if t.lookups[lookup] <= mostRepeats {
			task = int64(lookup)
		}
	}
	t.ofSession[r.Group()] = task
	return task
}

func hash(texts ...string) uint64 { return xxh3.HashString(strings.Join(texts, "\x00")) }

func (t *tasks) opened(r *record.Record) uint64 {
	request := hash(append(strings.Fields(strings.ToLower(r.UserRequest)), r.Agent)...)
	call, result := hash(r.Tool, string(r.Arguments)), hash(string(r.Result))
	if t.openings[request] == nil {
		t.openings[request] = map[uint64][]uint64{}
	}
	openings := t.openings[request]
	results := openings[call]
	switch {
	case slices.Contains(results, result):
	case results == nil && len(openings) == mostOpenings || len(results) == mostResults:
		return request ^ call ^ result
	default:
		openings[call] = append(results, result)
	}
	return request
}
