package running

import (
	"reflect"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestEveryFieldOfACallIsKept(t *testing.T) {
	call := decided.Call{
		Session: -1, Seq: 2, Record: -3, Key: 4, Tool: "t", Agent: "a", Status: "ok",
		Time: began.Add(time.Microsecond), Label: decided.Label{Low: 0.1, Mid: 0.2, High: 0.3},
		Cost: new(0.1), Duration: new(0.0), Success: new(false), Handoff: new(true),
		Protocol: &toolcall.Protocol{HandleSent: "h"}, Live: &toolcall.Live{Action: toolcall.Deny},
		HasSession: true, HandleIssued: true,
		Coding: &decided.Coding{Developer: "d", Repository: "r", Mode: "m", Approval: toolcall.Refused},
		Turns: &decided.Turns{Others: []toolcall.Turn{{ID: "o"}}, Own: &toolcall.Turn{
			ID: "i", Model: "m", InputTokens: 1, CacheReadTokens: 2, CacheWriteTokens: 3, OutputTokens: 4,
			DurationMS: 5, CostUSD: new(0.6),
		}},
		Answers: []decided.Answer{{Monitor: engine.Allowed, Enforce: denial("a"), Took: -1, Wait: 5}},
	}
	for _, value := range []any{call, call.Answers[0]} {
		for field, content := range reflect.ValueOf(value).Fields() {
			if content.IsZero() {
				t.Errorf("give %s a value here, and a place in the codec", field.Name)
			}
		}
	}
	c := newCodec(1)
	want := amendment{calls: []decided.Call{call}, gone: []int64{7}}
	if got := c.decode(c.encode(nil, want), call.Session); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSessionsAreFoundOnceTheyHaveLeftMemory(t *testing.T) {
	// These fill the log's buffer and both caches.
	const sessions, apart = 300_000, 3
	c, err := newCounted(t.TempDir(), 0)
	testkit.OK(t, err)
	defer c.close()
	for session := range int64(sessions) {
		testkit.OK(t, c.amend(session, amendment{calls: []decided.Call{{Seq: apart * session}}}))
	}
	for session := int64(0); session < sessions; session += 97 {
		seq := apart * session
		testkit.OK(t, c.amend(session, amendment{calls: []decided.Call{{Seq: seq + 1}, {Seq: seq + 2}}}))
		testkit.OK(t, c.amend(session, amendment{gone: []int64{seq + 1}}))
		calls, err := c.session(session)
		testkit.OK(t, err)
		if len(calls) != 2 || calls[0].Seq != seq || calls[1].Seq != seq+2 {
			t.Fatalf("session %d has %+v", session, calls)
		}
		if found, known, err := c.sessionOf(seq); found != session || !known || err != nil {
			t.Fatalf("call %d is in session %d: %v, %v", seq, found, known, err)
		}
	}
	if calls, err := c.session(-1); len(calls) > 0 || err != nil {
		t.Errorf("an unknown session has %+v: %v", calls, err)
	}
}
