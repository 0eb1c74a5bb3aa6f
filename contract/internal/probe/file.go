package probe

import (
	"regexp"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/text/textfile"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// Contract names the tools that are safe to call. The zero value names none.
type Contract struct {
	protocols               []string
	timeout, cancelAfter    time.Duration
	valid, invalid, failing []example
	roundTrip, slow         *example
	conversation            *conversation
}

type example struct {
	tool, arguments string
	// expect is the kind of error, and answer is what an elicitation gets.
	expect, answer string
	code           int64
}

type conversation struct {
	mcpcall.Handles
	// sessions is on, off, or stateless: on, behind a transport that keeps no session.
	sessions     string
	tell, ask    string
	expiresAfter time.Duration
	capacity     int
}

// placeholder stands for a word that only one conversation was told.
const placeholder = "{word}"

const (
	mostSeconds  = 24 * 60 * 60
	mostCapacity = 10_000
)

var versionForm = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)

// ReadContract reads a contract file.
func ReadContract(path string) (Contract, error) {
	text, err := textfile.Read(path, textfile.Limit)
	if err != nil {
		return Contract{}, err
	}
	return parseContract(path, text)
}

func parseContract(name, text string) (Contract, error) {
	file, err := yamlfile.Parse(name, text)
	if err != nil {
		return Contract{}, err
	}
	root := file.Root.Map("protocols", "timeout_seconds", "cancel_after_seconds", "valid", "invalid", "failing",
		"round_trip", "slow", "conversation")
	c := Contract{timeout: seconds(root.Get("timeout_seconds")), cancelAfter: seconds(root.Get("cancel_after_seconds"))}
	for _, n := range root.Get("protocols").OneOrList() {
		c.protocols = append(c.protocols, n.Text(""))
		if !versionForm.MatchString(n.Text("")) || n.Text("") > mcpwire.Modern {
			n.Fail("a protocol version is a date no later than %s", mcpwire.Modern)
		}
	}
	c.valid = examples(root.Get("valid"))
	c.invalid = examples(root.Get("invalid"), "expect", "code")
	c.failing = examples(root.Get("failing"), "expect", "code")
	c.roundTrip, c.slow = readExample(root.Get("round_trip"), "answer"), readExample(root.Get("slow"))
	if n := root.Get("conversation"); !n.Absent() {
		c.conversation = readConversation(n)
	}
	return c, file.Err()
}

func seconds(n yamlfile.Node) time.Duration {
	s := n.Number(0)
	if !n.Absent() && (s == 0 || s > mostSeconds) {
		n.Fail("%s must be above 0 and at most %d", n.Name(), mostSeconds)
	}
	return time.Duration(s * float64(time.Second))
}

func object(n yamlfile.Node) string {
	if n.Entries() == nil {
		return "{}"
	}
	return n.JSON()
}

func examples(n yamlfile.Node, keys ...string) (all []example) {
	for _, item := range n.List() {
		all = append(all, *readExample(item, keys...))
	}
	return all
}

func readExample(n yamlfile.Node, keys ...string) *example {
	if n.Absent() {
		return nil
	}
	m := n.Map(append(keys, "tool", "arguments")...)
	e := &example{
		tool: m.Need("tool").Text(""), arguments: object(m.Get("arguments")), answer: object(m.Get("answer")),
		code: int64(m.Get("code").Signed(0)),
	}
	e.expect = m.Get("expect").OneOf("kind of error", "", toolError, protocolError)
	if e.code != 0 && e.expect != protocolError {
		m.Get("code").Fail("only a JSON-RPC error has a code; add expect: %s", protocolError)
	}
	return e
}

func readConversation(n yamlfile.Node) *conversation {
	m := n.Map("tool", "argument", "meta_key", "refusal", "sessions", "tell", "ask", "expires_after_seconds",
		"capacity")
	ag2 := mcpcall.AG2
	c := &conversation{
		Handles: mcpcall.Handles{
			Tool: m.Get("tool").Text(ag2.Tool), Argument: m.Get("argument").Text(ag2.Argument),
			MetaKey: m.Get("meta_key").Text(ag2.MetaKey), Refusal: m.Get("refusal").Text(ag2.Refusal),
		},
		sessions: m.Get("sessions").OneOf("value of sessions", "on", "on", "off", "stateless"),
		tell:     object(m.Need("tell")), ask: object(m.Need("ask")),
		expiresAfter: seconds(m.Get("expires_after_seconds")), capacity: m.Get("capacity").Count(0),
	}
	switch {
	case !strings.Contains(c.tell, placeholder):
		m.Get("tell").Fail(`tell must hold %s, as in {message: "Remember %[1]s"}`, placeholder)
	case strings.Contains(c.ask, placeholder):
		m.Get("ask").Fail("ask must not hold %s: the server has to remember it", placeholder)
	case !m.Get("tell").Peek(c.Argument).Absent() || !m.Get("ask").Peek(c.Argument).Absent():
		n.Fail("leave %q out of tell and ask; the checks fill it in", c.Argument)
	case c.capacity > mostCapacity:
		m.Get("capacity").Fail("capacity costs as many calls; give the test server one of at most %d", mostCapacity)
	}
	return c
}
