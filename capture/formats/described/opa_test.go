package described

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/toolcall"
)

// readDecision reads a log entry with these members.
func readDecision(t *testing.T, members string) toolcall.Call {
	t.Helper()
	read := readertest.Read(t, OPA.Read, `{"decision_id":"d","labels":{"id":"x"},`+members+"}", nil)
	if len(read.Records) != 1 || read.Source.Rejected != 0 {
		t.Fatalf("%s: %+v", members, read.Source)
	}
	return read.Records[0].Call
}

func TestALoggedResultIsTheLiveAction(t *testing.T) {
	for members, want := range map[string]toolcall.Action{
		`"path":"g/allow","result":true`:                                toolcall.Allow,
		`"path":"/g/allow","result":false`:                              toolcall.Deny,
		`"path":"g/allow"`:                                              toolcall.Deny,
		`"path":"g","result":{"allow":false,"needs_approval":true}`:     toolcall.Ask,
		`"path":"g/is_blocked","result":true`:                           toolcall.Deny,
		`"path":"g/decision"`:                                           toolcall.Unknown,
		`"path":"g/deny"`:                                               toolcall.Allow,
		`"path":"g/deny","result":true`:                                 toolcall.Deny,
		`"path":"g/deny","result":[]`:                                   toolcall.Allow,
		`"path":"g/deny","result":["no"]`:                               toolcall.Deny,
		`"path":"g/deny","result":{"no":true}`:                          toolcall.Deny,
		`"path":"g/outcome","result":"ASK"`:                             toolcall.Ask,
		`"path":"g/outcome","result":"purple"`:                          toolcall.Unknown,
		`"path":"g/allow","result":{"allowed":false,"http_status":403}`: toolcall.Deny,
		`"path":"g/decision","result":{"decision":"allow"}`:             toolcall.Allow,
		`"path":"g","result":{"allow":true,"deny":["no"]}`:              toolcall.Deny,
		`"path":"g","result":{"limit":5}`:                               toolcall.Unknown,
		`"path":"g/allow","erased":["/result"]`:                         toolcall.Unknown,
		`"path":"g/d","result":{"allow":true},"erased":["/result/why"]`: toolcall.Allow,
		`"path":"g/deny","error":{"code":"eval_conflict_error"}`:        toolcall.Unknown,
		`"query":"data.g.allow","result":[{}]`:                          toolcall.Unknown,
	} {
		if got := readDecision(t, `"input":{"tool":"pay"},`+members).Live.Action; got != want {
			t.Errorf("%s: got %s, want %s", members, got, want)
		}
	}
}

func TestTheCallIsFoundInAGatewaysInput(t *testing.T) {
	const rpc = `{"method":"tools/call","params":{"name":"pay","arguments":{"n":1}}}`
	for input, want := range map[string]string{
		`{"parsed_body":` + rpc + `}`: `pay {"n":1}`,
		`{"attributes":{"request":{"http":{"body":` + string(toolcall.Text(rpc)) + `}}}}`: `pay {"n":1}`,
		`{"payload":{"name":"pay","args":{"n":1}}}`:                                       `pay {"n":1}`,
		`{"context":{"mcp":{"feature":"tool","resource_id":"pay","args":{"n":1}}}}`:       `pay {"n":1}`,
		`{"parsed_body":{"method":"prompts/get","params":{"name":"hello"}}}`:              `(prompts/get) `,
		`{"shape":"of its own"}`: `(g/allow) `,
	} {
		call := readDecision(t, `"path":"g/allow","input":`+input)
		query, _ := call.Query()
		if got := call.Tool + " " + string(call.Arguments); got != want || string(query.Input) != input {
			t.Errorf("%s: got %s, with the input %s", input, got, query.Input)
		}
	}
}

func TestCredentialsAreTakenOutOfAQuery(t *testing.T) {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	unsigned := encode(`{"alg":"HS256"}`) + "." + encode(`{"sub":"ann","groups":["ops"]}`) + "."
	call := readDecision(t, `"query":"data.g.allow","input":{"attributes":{"request":{"http":{
		"path":"/mcp?access_token=SECRET-in-a-url","headerMap":{"headers":[{"key":"cookie","raw_value":"SECRET"}]},
		"headers":{"authorization":"Bearer `+unsigned+`SECRET","cookie":"a=SECRET-of-a-cookie","x-team":"red"}}}}},
		"result":{"allowed":true,"headers":{"cookie":"SECRET-of-a-cookie"}},
		"nd_builtin_cache":{"io.jwt.decode_verify":{"[\"`+unsigned+`SECRET\"]":[true]}}`)
	query, _ := call.Query()
	const headers = "/input/attributes/request/http/headers/"
	if strings.Contains(string(call.Extra), "SECRET") || strings.Count(string(call.Extra), unsigned+noSignature) != 2 ||
		!strings.Contains(string(query.Input), `"x-team":"red"`) || query.Path != "g/allow" {
		t.Errorf("kept %s", call.Extra)
	}
	if !slices.Contains(query.Masked, headers+"cookie") ||
		!slices.Equal(query.Unsigned, []string{headers + "authorization"}) {
		t.Errorf("masked %v, unsigned %v", query.Masked, query.Unsigned)
	}
	if call.Principal != "ann" || call.Claims() != `{"sub":"ann","groups":["ops"]}` {
		t.Errorf("the caller is %q with %s", call.Principal, call.Claims())
	}
}
