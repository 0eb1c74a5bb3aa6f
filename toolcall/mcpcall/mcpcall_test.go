package mcpcall

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestWithHandleChangesNothingElse(t *testing.T) {
	for arguments, want := range map[toolcall.JSON]toolcall.JSON{
		` { "n": 1.10, "conversation" : "a\"b", "x":"a" }`: ` { "n": 1.10, "conversation" : "H", "x":"a" }`,
		`{"conversation":"a","conversation":"b"}`:          `{"conversation":"a","conversation":"H"}`,
		`{"é":[1,{}],"c\u006fnversation":"a"}`:             `{"é":[1,{}],"c\u006fnversation":"H"}`,
		`{"x":{"conversation":"a"}}`:                       `{"x":{"conversation":"a"}}`,
	} {
		if got := AG2.WithHandle(arguments, "H"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestHowACallEnds(t *testing.T) {
	const text = `{"type":"text","text":"hi"}`
	for response, want := range map[string]string{
		`{"result":{"content":[` + text + `,{"type":"image"}]}}`: `ok "hi"`,
		`{"result":{"content":[` + text + `,` + text + `]}}`:     `ok ["hi","hi"]`,
		`{"result":{"isError":true,"content":[` + text + `]}}`:   `tool_error "hi"`,
		`{"result":{"structuredContent":1.10}}`:                  `ok {"content":[],"structuredContent":1.10}`,
		`{"result":{"task":{}}}`:                                 `ok `,
		`{"error":{"code":-1,"message":"no"}}`:                   `protocol_error "no"`,
	} {
		r := AG2.ReadRequest(gjson.Parse(`{"name":"t"}`))
		_, again := r.Finish(gjson.Parse(response))
		if got := r.Call.Status + " " + string(r.Call.Result); got != want || again {
			t.Errorf("%s: got %s, want %s", response, got, want)
		}
	}
}

func TestHandlesAreHashed(t *testing.T) {
	r := AG2.ReadRequest(gjson.Parse(`{"name":"ask","arguments":{"conversation":"secret-handle"}}`))
	r.Finish(gjson.Parse(`{"result":{"isError":true,"content":[{"text":"` + AG2.Refusal + ` secret-handle"}]}}`))
	line, err := r.Call.MarshalJSON()
	testkit.OK(t, err)
	if strings.Contains(string(line), "secret") || r.Call.Session != mcpwire.Hash("secret-handle") ||
		!r.Call.Protocol.HandleRefused {
		t.Errorf("recorded %s", line)
	}
}

func TestARetryHasTheKeyOfItsFirstRound(t *testing.T) {
	first := AG2.ReadRequest(gjson.Parse(`{"name":"t","arguments":{"a": 1}}`))
	state, again := first.Finish(gjson.Parse(`{"result":{"resultType":"input_required","requestState":"x"}}`))
	retry := AG2.ReadRequest(gjson.Parse(`{"name":"t","arguments":{"a":1},"requestState":"x"}`))
	other := AG2.ReadRequest(gjson.Parse(`{"name":"t","arguments":{"a":2},"requestState":"x"}`))
	key := first.RoundKey(state)
	if !again || first.Retry || !retry.Retry || retry.RoundKey(retry.State) != key ||
		other.RoundKey(other.State) == key {
		t.Errorf("the rounds of %q are not told from another call", key)
	}
}
