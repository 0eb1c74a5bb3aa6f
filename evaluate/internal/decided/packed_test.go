package decided

import (
	"reflect"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func fullCall() Call {
	denied := &engine.Outcome{Action: toolcall.Deny}
	return Call{
		Session: 1, Seq: 2, Record: 3, Key: 4, Tool: "pay", Agent: "shop", Status: "ok", Time: time.Unix(5, 6),
		Label: Benign, Cost: new(7.0), Duration: new(8.0), Success: new(false), Handoff: new(true),
		Protocol: new(toolcall.Protocol), Live: new(toolcall.Live), HasSession: true, HandleIssued: true,
		Coding:  new(Coding),
		Turns:   &Turns{Own: &toolcall.Turn{ID: "a", Model: "m"}, Others: []toolcall.Turn{{ID: "b", Model: "n"}}},
		Answers: []Answer{{Monitor: engine.Allowed, Enforce: denied, Took: 9, Wait: 10}},
	}
}

func TestCallsThatDifferInAnyFieldAreUnpackedAsTheyWere(t *testing.T) {
	full := fullCall()
	calls := []Call{full, {Answers: []Answer{{Took: -1}}}}
	for i := range reflect.TypeFor[Call]().NumField() {
		c := full
		field := reflect.ValueOf(&c).Elem().Field(i)
		if field.IsZero() {
			t.Fatalf("give %s a value in fullCall", reflect.TypeFor[Call]().Field(i).Name)
		}
		field.SetZero()
		if c.Answers == nil {
			c.Answers = []Answer{{Monitor: engine.Allowed, Enforce: engine.Allowed, Took: 11}}
		}
		calls = append(calls, c)
	}

	var packer Packer
	var packed []Packed
	for i := range calls {
		packed = append(packed, packer.Pack(&calls[i]))
	}
	var got Call
	if packed[0].Unpack(&got); !reflect.DeepEqual(got.Turns, fullCall().Turns) {
		t.Errorf("the turns have become %+v", got.Turns)
	}
	for i, want := range calls {
		if packed[i].Unpack(&got); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestLikeCallsShareWhatTheyHaveInCommon(t *testing.T) {
	first := fullCall()
	second := first
	second.Key, second.Success, second.Answers = 99, new(false), []Answer{first.Answers[0]}
	second.Answers[0].Took++
	var packer Packer
	if packer.Pack(&first).Common != packer.Pack(&second).Common {
		t.Error("each has its own")
	}
}

func TestARemovedLabelGivesWayToTheRecordsOwn(t *testing.T) {
	p := new(Packer).Pack(new(fullCall()))
	if p.Relabel(map[int64]Label{p.Key: Harmful}); p.Label != Harmful {
		t.Errorf("labelled: %v", p.Label)
	}
	if p.Relabel(nil); p.Label != Benign {
		t.Errorf("without the label: %v", p.Label)
	}
}
