package toolcall

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Turns are the Extra fields that [TurnsIn] reads.
type Turns struct {
	Own    *Turn  `json:"turn,omitzero"`
	Others []Turn `json:"other_turns,omitempty"`
}

// AddTurns puts turns after the other Extra fields, which must have none.
func (c *Call) AddTurns(turns Turns) {
	if turns.Own == nil && len(turns.Others) == 0 {
		return
	}
	object, err := json.Marshal(turns, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return // a number that is not finite measures nothing
	}
	if others := strings.TrimSpace(string(c.Extra)); len(others) > len("{}") {
		c.Extra = JSON(strings.TrimSuffix(others, "}") + "," + string(object[len("{"):]))
	} else {
		c.Extra = JSON(object)
	}
}

// WithoutTurns is a call's Extra fields up to those that [Call.AddTurns] has put at their end.
func WithoutTurns(extra JSON) JSON {
	at := strings.Index(string(extra), `"turn":{"id":`)
	if at < 0 {
		at = strings.Index(string(extra), `"other_turns":[{"id":`)
	}
	switch {
	case at < 0:
		return extra
	case at == len("{"):
		return ""
	}
	if rest := extra[:at-len(",")] + "}"; gjson.Valid(string(rest)) {
		return rest
	}
	return extra // the name is inside another field
}

// splitTurns undoes [Call.AddTurns]. It reports false if the fields have turns in any other form, which are a user's.
func splitTurns(extra JSON) (rest JSON, turns Turns, ok bool) {
	turns.Own, turns.Others = TurnsIn(extra)
	rest = WithoutTurns(extra)
	hasOthers := gjson.Get(string(rest), "turn").Exists() || gjson.Get(string(rest), "other_turns").Exists()
	again := Call{Extra: rest}
	again.AddTurns(turns)
	return rest, turns, again.Extra == extra && !hasOthers
}

// MergeExtra is the Extra fields of a call that has two records. The later ones stand, but no turn is lost:
// a fork's copy of a call, a sub-agent's echo and a hook's event each know less of them than the transcript does.
func MergeExtra(earlier, later JSON) JSON {
	rest, turns, ok := splitTurns(earlier)
	laterRest, laterTurns, laterOK := splitTurns(later)
	if !ok || !laterOK {
		return later
	}
	if turns.Own != nil && laterTurns.Own != nil && turns.Own.ID == laterTurns.Own.ID {
		turns.Own.absorb(laterTurns.Own)
	} else {
		turns.Own = cmp.Or(laterTurns.Own, turns.Own)
	}
	places := map[string]int{}
	for at, turn := range turns.Others {
		places[turn.ID] = at
	}
	for _, turn := range laterTurns.Others {
		if at, known := places[turn.ID]; known {
			turns.Others[at].absorb(&turn)
		} else {
			turns.Others = append(turns.Others, turn)
		}
	}
	if turns.Own != nil {
		turns.Others = slices.DeleteFunc(turns.Others, func(t Turn) bool { return t.ID == turns.Own.ID })
	}
	merged := Call{Extra: cmp.Or(laterRest, rest)}
	merged.AddTurns(turns)
	return merged.Extra
}

// absorb takes another word on the same turn. The one with more tokens was written when more of the turn was done.
func (t *Turn) absorb(other *Turn) {
	fuller, lesser := *t, *other
	if other.Tokens() > t.Tokens() {
		fuller, lesser = lesser, fuller
	}
	*t = fuller
	t.Model = cmp.Or(t.Model, lesser.Model)
	t.DurationMS = cmp.Or(t.DurationMS, lesser.DurationMS)
	t.CostUSD = cmp.Or(t.CostUSD, lesser.CostUSD)
}
