package history

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

var everything = Reads{Arguments: Part{Whole: true}, Result: Part{Whole: true}}

type session struct {
	workspace engine.Workspace
	keeper    *Keeper
	log       Log
}

func newSession(reads Reads) *session {
	s := new(session)
	s.keeper = NewKeeper(&s.workspace, reads)
	return s
}

func (s *session) add(call toolcall.Call) {
	call.Session = "s"
	s.workspace.Put(&call)
	s.keeper.Add(&s.log)
}

func (s *session) end(call toolcall.Call) {
	s.workspace.Put(&call)
	s.keeper.End(&s.log)
}

func TestOnlyWhatIsReadIsKept(t *testing.T) {
	for result, want := range map[toolcall.JSON]toolcall.JSON{
		`{"a": [1], "b": 2}`:    `{"a":[1]}`,
		`"{\"\\u0061\": null}"`: `{"a":null}`,
		`"prose"`:               `""`,
		`[{"a": 1}]`:            `[]`,
		`" 7 "`:                 `7`,
		``:                      ``,
	} {
		s := newSession(Reads{Result: Part{Members: []string{"a"}}})
		s.add(toolcall.Call{Tool: "t", Status: "ok", Arguments: `{"a":1}`, Result: result})
		if got := s.log.Calls()[0]; got.Result != want || got.Arguments != "" {
			t.Errorf("%s is kept as %+v", result, got)
		}
	}
}

func TestCallsEndInAnyOrder(t *testing.T) {
	s := newSession(everything)
	for _, id := range []string{"a", "b", "c", "d"} {
		s.add(toolcall.Call{ID: id, Tool: id})
	}
	s.end(toolcall.Call{ID: "c", Status: "tool_error", Result: "3"})
	s.end(toolcall.Call{ID: "b", Status: "held"})
	s.end(toolcall.Call{ID: "a", Status: "ok", Result: "1"})
	s.end(toolcall.Call{ID: "a", Status: "ok", Result: "2"})
	var got []string
	for _, c := range s.log.Calls() {
		got = append(got, fmt.Sprint(c.Tool, " ", c.Status, " ", string(c.Result)))
	}
	if got := strings.Join(got, ","); got != "a ok 1,c tool_error 3,d running " {
		t.Error(got)
	}
}

func TestALogIsRestoredWhole(t *testing.T) {
	s := newSession(everything)
	huge := toolcall.Text(strings.Repeat("x", MostBytes))
	s.add(toolcall.Call{Tool: "big", Status: "ok", Arguments: huge, Result: huge, Time: time.Unix(1e9, 5)})
	s.add(toolcall.Call{Tool: "small", Arguments: "{}"})
	if big := s.log.Calls()[0]; !big.ArgumentsCut || !big.ResultCut || s.log.Calls()[1].ArgumentsCut {
		t.Error("only what does not fit is cut")
	}
	saved := s.log.Save()
	restored, err := Restore(saved)
	testkit.OK(t, err)
	if !reflect.DeepEqual(restored, &s.log) {
		t.Errorf("restored %+v, want %+v", restored, s.log)
	}
	for length := range saved {
		if _, err := Restore(saved[:length]); err == nil {
			t.Errorf("the first %d bytes pass for a log", length)
		}
	}
	if _, err := Restore(bytes.Replace(saved, []byte("{}"), []byte("{{"), 1)); err == nil {
		t.Error("damaged arguments pass")
	}
}

func TestALogPastItsLimitStaysUnusable(t *testing.T) {
	s, next := newSession(Reads{}), &toolcall.Call{Session: "s"}
	for range MostCalls {
		s.add(toolcall.Call{Tool: "t", Status: "ok"})
	}
	if why := s.log.Unusable(next); why != "" {
		t.Fatal(why)
	}
	for range 2 {
		s.add(toolcall.Call{Tool: "t", Status: "ok"})
	}
	restored, err := Restore(s.log.Save())
	testkit.OK(t, err)
	if restored.Unusable(next) != TooLong || len(s.log.Calls()) > 0 {
		t.Errorf("%d calls are kept", len(s.log.Calls()))
	}
}
