package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestOverrunsSpareOnlyCallsLikeThoseThatOverran(t *testing.T) {
	long := toolcall.Text(strings.Repeat("x", 1000))
	var o Overruns
	evaluated := 0
	for range 300_000 {
		call := &toolcall.Call{Tool: "write", Arguments: long}
		if !o.Spares(call) {
			evaluated++
			o.Note(call, false)
		}
	}
	if evaluated < 15 || evaluated > 25 {
		t.Errorf("%d calls were evaluated", evaluated)
	}
	if o.Spares(&toolcall.Call{Tool: "read", Arguments: long}) || o.Spares(&toolcall.Call{Tool: "write"}) {
		t.Error("another tool, or a short call, is not evaluated")
	}
}

func TestOverrunsOfEverNewToolsAreBoundedToo(t *testing.T) {
	var replay, enforcer Overruns
	evaluated := 0
	for n := range 1000 {
		call := &toolcall.Call{Tool: fmt.Sprint("tool", n)}
		if !replay.Spares(call) {
			evaluated++
			replay.Note(call, false)
		}
		if enforcer.Note(call, true); enforcer.Spares(call) {
			t.Fatal("an enforcer spares a call")
		}
	}
	if evaluated > 20 {
		t.Errorf("%d calls were evaluated", evaluated)
	}
}
