package probe

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpclient"
)

// No detail here quotes the server, whose words may be a conversation's or hold a handle.

// talk is a conversation that was told a word.
type talk struct {
	*peer
	word string
	told reply
}

func needsConversation(run func(*era) outcome) func(*era) outcome {
	return func(e *era) outcome {
		if e.Contract.conversation == nil {
			return needsKey("conversation")
		}
		return run(e)
	}
}

// begin starts a conversation on a connection of its own and goes on with then.
func (e *era) begin(then func(talk) outcome) outcome {
	p, err := e.connectAgain(e.Target)
	if err != nil {
		return fail("a second client cannot connect: %v", err)
	}
	t := e.tell(p)
	if t.told.kind != success {
		return fail("the call that starts a conversation got %s", t.told.shape())
	}
	return then(t)
}

func (e *era) followsSession() bool { return !e.modern() && e.Contract.conversation.sessions == "on" }

// beginWithHandle is begin for checks that need a handle. Its absence is failed once, by handle-continues.
func (e *era) beginWithHandle(then func(talk) outcome) outcome {
	if e.Contract.conversation.sessions == "off" {
		return skip("sessions are off, so there are no handles")
	}
	return e.begin(func(t talk) outcome {
		if t.told.handle == "" {
			return skip("no handle was issued")
		}
		return then(t)
	})
}

func needsHandle(run func(*era, talk) outcome) func(*era) outcome {
	return needsConversation(func(e *era) outcome {
		return e.beginWithHandle(func(t talk) outcome { return run(e, t) })
	})
}

func (e *era) tell(p *peer) talk {
	c := e.Contract.conversation
	word := strings.ToLower(rand.Text()[:10])
	told := e.call(p, example{tool: c.Tool, arguments: strings.ReplaceAll(c.tell, placeholder, word)})
	return talk{peer: p, word: word, told: told}
}

func (e *era) ask(p *peer, handle string) reply {
	c := e.Contract.conversation
	arguments := map[string]json.RawMessage{}
	_ = json.Unmarshal([]byte(c.ask), &arguments) // the contract's reader made it an object
	if handle != "" {
		arguments[c.Argument], _ = json.Marshal(handle)
	}
	text, _ := json.Marshal(arguments)
	return e.call(p, example{tool: c.Tool, arguments: string(text)})
}

func (t talk) recalledBy(r reply) bool {
	return strings.Contains(strings.ToLower(r.text+r.result.Raw+r.data.Raw), t.word)
}

// askFrom asks over a new connection to a target.
func (e *era) askFrom(target mcpclient.Target, who, handle string, examine func(reply) outcome) outcome {
	p, err := e.connectAgain(target)
	if err != nil {
		return fail("%s cannot connect: %v", who, err)
	}
	return examine(e.ask(p, handle))
}

func (e *era) unnamedCall() outcome {
	return e.begin(func(t talk) outcome {
		r := e.ask(t.peer, "")
		switch {
		case r.kind != success:
			return fail("a second unnamed call got %s", r.shape())
		case e.followsSession() && !t.recalledBy(r):
			return fail("it started fresh, but should follow the session; " +
				"if the transport keeps none, set sessions: stateless")
		case e.followsSession():
			return passed("it follows the session")
		case t.recalledBy(r):
			return fail("it continued the conversation before it, but should start fresh")
		}
		return passed("it starts fresh")
	})
}

func (e *era) otherClient() outcome {
	if e.Session != nil {
		return skip(needsOwnConnections)
	}
	return e.begin(func(t talk) outcome {
		return e.askFrom(e.Target, "another client", "", func(r reply) outcome {
			if t.recalledBy(r) {
				return fail("another client's unnamed call was given this client's history")
			}
			if r.kind != success {
				return fail("another client's unnamed call got %s", r.shape())
			}
			return passed("another client's unnamed call starts fresh")
		})
	})
}

// continued checks the answer to a handle that must work.
func (t talk) continued(where string) func(reply) outcome {
	return func(r reply) outcome {
		if r.kind != success {
			return fail("a valid handle got %s %s", r.shape(), where)
		}
		if !t.recalledBy(r) {
			return fail("a valid handle lost its history %s", where)
		}
		return passed("a handle continues its conversation %s", where)
	}
}

func (e *era) handleContinues() outcome {
	return e.begin(func(t talk) outcome {
		c, handle := e.Contract.conversation, t.told.handle
		switch {
		case c.sessions == "off" && handle != "":
			return fail("a handle was issued, though sessions are off")
		case c.sessions == "off":
			return passed("sessions are off and no handle is issued")
		case handle == "" && e.followsSession():
			return skip("no handle was issued; the session carries the conversation")
		case handle == "":
			return fail("no handle came back in _meta under %s", c.MetaKey)
		case e.Target.URL == "":
			return t.continued("on the same connection")(e.ask(t.peer, handle))
		}
		// A new connection, so that the session cannot do the handle's work.
		return e.askFrom(e.Target, "another client", t.told.handle, t.continued("on a new connection"))
	})
}

func (e *era) handlePlacement(t talk) outcome {
	quoted, _ := json.Marshal(t.told.handle)
	escaped := strings.Trim(string(quoted), `"`)
	for _, r := range []reply{t.told, e.ask(t.peer, t.told.handle)} {
		if r.kind != success {
			return fail("a valid handle got %s", r.shape())
		}
		if strings.Contains(r.result.Get("structuredContent").Raw, escaped) {
			return fail("the handle is in structuredContent, which belongs to the tool's output schema")
		}
	}
	return passed("in _meta and not in structuredContent")
}

// turnedAway checks the answer to a handle that must not work.
func (e *era) turnedAway(t talk, which string) func(reply) outcome {
	return func(r reply) outcome {
		c := e.Contract.conversation
		e.Answers[which+" handle"] = r.shape()
		switch {
		case t.recalledBy(r):
			return fail("%s handle was given a history", which)
		case r.kind != toolError:
			return fail("%s handle got %s; expected a tool error", which, r.shape())
		case c.sessions != "off" && !strings.Contains(r.text, c.Refusal):
			return fail("%s handle got a tool error without %q; set refusal to the server's words", which, c.Refusal)
		}
		return passed("%s handle is a tool error", which)
	}
}

func (e *era) handleUnknown() outcome {
	return e.begin(func(t talk) outcome {
		id := make([]byte, 6)
		_, _ = rand.Read(id)
		return e.turnedAway(t, "an unknown")(e.ask(t.peer, fmt.Sprintf("00000000-0000-4000-8000-%x", id)))
	})
}

func (e *era) handleExpired() outcome {
	life := e.Contract.conversation.expiresAfter
	if life == 0 {
		return needsKey("conversation.expires_after_seconds")
	}
	return e.beginWithHandle(func(t talk) outcome {
		margin := life/10 + 100*time.Millisecond // for a server that expires handles lazily
		e.wait(e.timing.elapsed(life + margin))
		if e.Target.URL != "" { // the session may have expired with the handle
			return e.askFrom(e.Target, "another client", t.told.handle, e.turnedAway(t, "an expired"))
		}
		return e.turnedAway(t, "an expired")(e.ask(t.peer, t.told.handle))
	})
}

func (e *era) handleEvicted() outcome {
	capacity := e.Contract.conversation.capacity
	if capacity == 0 {
		return needsKey("conversation.capacity")
	}
	if e.followsSession() && e.Target.URL == "" {
		return skip("one connection holds one conversation in this era, so none can be evicted")
	}
	return e.beginWithHandle(func(t talk) outcome {
		for i := range capacity {
			p := t.peer
			if e.followsSession() {
				var err error
				// It stays open, since closing a session may free its place.
				p, err = e.connectAgain(e.Target)
				if err != nil {
					return fail("client %d cannot connect: %v", i+2, err)
				}
			}
			if r := e.tell(p).told; r.kind != success {
				return fail("starting conversation %d got %s", i+2, r.shape())
			}
		}
		return e.turnedAway(t, "an evicted")(e.ask(t.peer, t.told.handle))
	})
}

func (e *era) handleOtherPrincipal() outcome {
	if len(e.OtherHeader) == 0 {
		return skip("needs --other-header")
	}
	return e.beginWithHandle(func(t talk) outcome {
		refused := e.turnedAway(t, "another principal's")
		return e.askFrom(e.otherPrincipal(), "the other principal", t.told.handle, refused)
	})
}

func (e *era) handleReplica() outcome {
	if e.Replica == "" {
		return skip("needs --replica")
	}
	return e.beginWithHandle(func(t talk) outcome {
		return e.askFrom(e.replica(), "a client of the replica", t.told.handle, t.continued("on the replica"))
	})
}
