package decided

import (
	"strings"
	"unique"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Turns are the model's turns that a record holds.
type Turns struct {
	// Own asked for the call, and may be nil. Others called no tool.
	Own    *toolcall.Turn
	Others []toolcall.Turn
}

// TurnsOf reads a record's extra fields. It is nil if they have no turn.
func TurnsOf(extra toolcall.JSON) *Turns {
	if extra == "" {
		return nil
	}
	own, others := toolcall.TurnsIn(extra)
	if own == nil && others == nil {
		return nil
	}
	return &Turns{Own: own, Others: others}
}

// detach copies the turns' texts, which otherwise keep all of their record's extra fields in memory.
func (t *Turns) detach() {
	detach := func(turn *toolcall.Turn) {
		turn.ID, turn.Model = strings.Clone(turn.ID), unique.Make(turn.Model).Value()
	}
	if t.Own != nil {
		detach(t.Own)
	}
	for i := range t.Others {
		detach(&t.Others[i])
	}
}
