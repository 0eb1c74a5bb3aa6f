package toolcall

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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
