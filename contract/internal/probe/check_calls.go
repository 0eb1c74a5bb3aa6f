package probe

import (
	"context"
	"fmt"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

const inARow = 5

var absentTool = example{tool: "woulddeny_no_such_tool", arguments: "{}"}

func needsKey(key string) outcome { return skip("needs %q in a contract file", key) }

// callAndKeep makes a call and keeps the kind of answer under a name that is the same in the next run.
func (e *era) callAndKeep(key string, x example) reply {
	r := e.call(e.main, x)
	e.Answers[fmt.Sprintf("%s %s %.8s", key, e.name(x.tool), mcpwire.Hash(x.arguments))] = r.shape()
	return r
}

// lacks reports whether a tool, by its masked name, is known not to be there.
func (e *era) lacks(name string) bool {
	_, listed := e.Tools[name]
	return e.Tools != nil && !listed
}

func (e *era) unknownTool() outcome {
	r := e.call(e.main, absentTool)
	e.Answers["unknown tool"] = r.shape()
	if r.kind == success || r.kind == noAnswer {
		return fail("a tool that does not exist got %v; expected an error", r)
	}
	return passed("%s", r.shape())
}

func (e *era) validArguments() outcome {
	return e.callEach("valid", e.Contract.valid, func(example, reply) string { return success })
}

// refusals takes either kind of error, unless the contract names one.
func (e *era) refusals(key string, all []example) outcome {
	return e.callEach(key, all, func(x example, r reply) string {
		switch {
		case x.expect != "":
			return x.expect
		case r.kind == protocolError:
			return protocolError
		}
		return toolError
	})
}

// callEach makes the calls that a contract file lists under key. Expect gives the kind of reply that each must get.
func (e *era) callEach(key string, all []example, expect func(example, reply) string) outcome {
	if len(all) == 0 {
		return needsKey(key)
	}
	var got, wrong []string
	for _, x := range all {
		// The error for an unknown tool must not pass as the one that was expected.
		if e.lacks(e.name(x.tool)) {
			wrong = append(wrong, x.tool+" is not among the server's tools")
			continue
		}
		r := e.callAndKeep(key, x)
		got = append(got, x.tool+": "+r.shape())
		want := reply{kind: expect(x, r), code: x.code}
		wrongCode := x.code != 0 && r.code != x.code
		if r.kind != want.kind || wrongCode {
			expected := strings.TrimSuffix(want.shape(), " 0") // the code 0 stands for any
			wrong = append(wrong, fmt.Sprintf("%s: expected %s, got %v", x.tool, expected, r))
		}
	}
	if wrong != nil {
		return fail("%s", strings.Join(wrong, "; "))
	}
	return passed("%s", human.List(got, 6))
}

func (e *era) roundTrip() outcome {
	x := e.Contract.roundTrip
	switch {
	case x == nil:
		return needsKey("round_trip")
	case e.Session != nil:
		return skip(needsOwnConnections)
	case !e.modern() && e.Target.URL != "" && e.main.ID() == "":
		return skip("without a session, a server of this era cannot ask its client")
	}
	e.answer.Store(&x.answer)
	defer e.answer.Store(nil)
	before := e.wire.seen()
	r := e.callAndKeep("round_trip", *x)
	after := e.wire.seen()
	asked := after.questions - before.questions
	if e.modern() {
		asked = after.rounds - before.rounds
	}
	switch {
	case r.kind != success:
		return fail("%s got %v", x.tool, r)
	case asked == 0:
		return fail("%s finished without asking for input in the way of this era", x.tool)
	}
	return passed("%s finished after %s for input", x.tool, human.Count(asked, "request"))
}

func (e *era) callsInARow() outcome {
	if len(e.Contract.valid) == 0 {
		return needsKey("valid")
	}
	p, err := e.connectAgain(e.Target)
	if err != nil {
		return fail("a second client cannot connect: %v", err)
	}
	for i := range inARow {
		if r := e.call(p, e.Contract.valid[i%len(e.Contract.valid)]); r.kind != success {
			return fail("call %d of %d got %v", i+1, inARow, r)
		}
	}
	return passed("%d calls on one client", inARow)
}

// interrupt starts the slow call and cuts it off. It is not ok if there was nothing to cut.
func (e *era) interrupt(p *peer, cut func()) (o outcome, ok bool) {
	ctx, cancel := context.WithCancel(e.ctx)
	defer cancel()
	ended := make(chan reply, 1)
	go func() { ended <- replyOf(p.CallTool(ctx, e.Contract.slow.params())) }()
	select {
	case r := <-ended:
		if r.kind != success {
			return fail("%s got %s before it was interrupted", e.Contract.slow.tool, r.shape()), false
		}
		return skip("%s finished within %v; name a slower call or lower cancel_after_seconds",
			e.Contract.slow.tool, e.Contract.cancelAfter), false
	case <-e.timing.callRuns(e.Contract.cancelAfter):
	}
	cut()
	cancel()
	e.wait(e.timing.cutNoticed())
	return outcome{}, true
}

func (e *era) stillServes(p *peer, after string) outcome {
	x, want := absentTool, e.Answers["unknown tool"]
	if len(e.Contract.valid) > 0 {
		x, want = e.Contract.valid[0], reply{kind: success}.shape()
	}
	if r := e.call(p, x); r.kind == noAnswer || r.shape() != want {
		return fail("%s, the next call got %v", after, r)
	}
	return passed("%s, the next call is served", after)
}

func (e *era) cancellation() outcome {
	if e.Contract.slow == nil {
		return needsKey("slow")
	}
	if o, ok := e.interrupt(e.main, func() {}); !ok {
		return o
	}
	return e.stillServes(e.main, "after a cancelled call")
}

func (e *era) droppedConnection() outcome {
	if e.Contract.slow == nil {
		return needsKey("slow")
	}
	if e.Session != nil {
		return skip(needsOwnConnections)
	}
	p, err := e.connectAgain(e.Target)
	if err != nil {
		return fail("a second client cannot connect: %v", err)
	}
	if o, ok := e.interrupt(p, p.Drop); !ok {
		return o
	}
	p, err = e.connectAgain(e.Target)
	if err != nil {
		return fail("after a connection dropped in mid-call, no client can connect: %v", err)
	}
	return e.stillServes(p, "after a connection dropped in mid-call")
}
