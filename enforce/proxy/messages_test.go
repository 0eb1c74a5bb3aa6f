package proxy

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
)

// The faults that users of other MCP proxies have reported, on both transports.
func TestForwardsUnchanged(t *testing.T) {
	long, tooLong := strings.Repeat("x", 3<<20), strings.Repeat("x", maxMessage+100_000)
	half, deep := tooLong[:9<<20], strings.Repeat("[", 5000)+strings.Repeat("]", 5000)
	cases := map[string]struct {
		request, response, fields string
		want                      []string
	}{
		"a line over 1 MiB": {callLine(1, "t", `,"arguments":{"a":"`+long+`"}`), resultLine(1, long, ""),
			"arguments.a,result", []string{`["` + long + `","` + long + `"]`}},
		"large integers": {callLine("9007199254740993", "t",
			`,"arguments":{"n":123456789012345678901234567890,"f":1.10}`),
			resultLine("9007199254740993", "",
				`,"structuredContent":{"n":18446744073709551617}`), "arguments,result.structuredContent.n",
			[]string{`[{"n":123456789012345678901234567890,"f":1.10},18446744073709551617]`}},
		"_meta": {callLine(`"a"`, "t", ` , "_meta": {"z":1, "a":"\u00e9"}`),
			resultLine(`"a"`, "r", `,"_meta":{"k":[]}`), "status", []string{`["ok"]`}},
		"monitor does not block": {callLine(1, "rm", ""), resultLine(1, "ann@example.com", ""),
			"result,live.action,live.mode,live.output_reason_codes.#",
			[]string{`["ann@example.com","DENY","MONITOR",2]`}},
		"a batch": {"[" + strings.TrimSpace(callLine(1, "a", "")) + "," + strings.TrimSpace(callLine(`"1"`, "b",
			"")) + "]\n",
			"[" + strings.TrimSpace(resultLine(`"1"`, "B", "")) + "," + strings.TrimSpace(resultLine(1, "A",
				"")) + "]\n", "tool,result", []string{`["a","A"]`, `["b","B"]`}},
		"a request over the limit": {callLine(1, "t", `,"arguments":{"a":"`+tooLong+`"}`), resultLine(1, "r", ""),
			"tool", []string{`[1]`}},
		"a result over the limit": {callLine(1, "t", ""), resultLine(1, tooLong, ""), "tool,status",
			[]string{`["t"]`, `[1]`}},
		"a record over the limit": {callLine(1, "t", `,"arguments":{"a":"`+half+`"}`), resultLine(1, half, ""),
			"tool,result", []string{`["t"]`, `[1]`}},
		"deep nesting": {callLine(1, "t", `,"arguments":`+deep), resultLine(1, "r", ""), "tool",
			[]string{`[1]`}},
		"not quite JSON": {callLine(1, "t", `,"arguments":{"n":NaN}`), resultLine(1, "r", ""), "tool",
			[]string{`[1]`}},
	}
	const policy = "{type: tool_blocklist, blocked: [rm]}, {type: output_scan}"
	for name, c := range cases {
		t.Run("stdio/"+name, func(t *testing.T) {
			r := record(t, monitor(t, policy))
			r.answer(c.request, c.response)
			r.expect(c.fields, c.want...)
		})
		for media, body := range map[string]string{
			"application/json":  c.response,
			"text/event-stream": ": hi\r\nid: 1\r\ndata: " + strings.TrimSpace(c.response) + "\r\n\r\n",
		} {
			t.Run(media+"/"+name, func(t *testing.T) {
				r := record(t, monitor(t, policy))
				url := r.front(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
					if got, _ := io.ReadAll(request.Body); string(got) != c.request {
						t.Errorf("the server got %.300q", got)
					}
					w.Header().Set("Content-Type", media)
					_, _ = io.WriteString(w, body)
				}))
				if _, got := send(t, "POST", url, c.request); got != body {
					t.Errorf("the client got %.300q", got)
				}
				r.expect(c.fields, c.want...)
			})
		}
	}
}

func TestRecordsKeepTheOrderOfDecisions(t *testing.T) {
	r, l := record(t, Options{}), newLink("stdio", "s")
	r.fromClient(l, nil, message{text: callLine(1, "slow", "")})
	r.fromClient(l, nil, message{text: callLine(2, "quick", "")})
	r.fromServer(l, message{text: `{"jsonrpc":"2.0","id":1,"method":"roots/list"}`})
	r.fromServer(l, message{text: resultLine(2, "q", "")})
	r.fromClient(l, nil, message{text: `{"method":"notifications/cancelled","params":{"requestId":1}}`})
	r.expect("tool,status", `["slow","cancelled"]`, `["quick","ok"]`)
}

func TestSessions(t *testing.T) {
	const trace, modern = `"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"`,
		`"` + mcpwire.VersionKey + `":"2026-07-28"`
	r, l := record(t, Options{SessionKey: "chat", SessionHeader: "X-Chat"}), newLink("http", "link")
	header := http.Header{"X-Chat": {"secret-header"}}
	for _, c := range []struct {
		tool, params, result string
		header               http.Header
	}{
		{"ask", "", `,"_meta":{"ai.ag2/conversation":"secret-handle"}`, nil},
		{"ask", `,"arguments":{"conversation":"secret-handle"},"_meta":{"chat":"c"}`, "", header},
		{"t", `,"_meta":{"chat":"c",` + trace + `}`, "", header},
		{"t", `,"_meta":{` + trace + `}`, "", header},
		{"t", `,"_meta":{` + trace + `}`, "", nil},
		{"t", "", "", nil},
		{"t", `,"_meta":{` + modern + `}`, "", nil},
	} {
		r.fromClient(l, c.header, message{text: callLine(1, c.tool, c.params)})
		r.fromServer(l, message{text: resultLine(1, map[string]string{"ask": "use secret-handle"}[c.tool], c.result)})
	}
	handle := `["handle","` + mcpwire.Hash("secret-handle") + `"]`
	text := r.expect("protocol.session_from,session",
		handle, handle, `["meta","c"]`, `["header","`+mcpwire.Hash("secret-header")+`"]`,
		`["trace","0af7651916cd43dd8448eb211c80319c"]`, `["mcp-session","link"]`, `[]`)
	if strings.Contains(text, "secret") {
		t.Errorf("a credential was recorded:\n%s", text)
	}
}

func TestRoundsMergeOnlyAfterInputRequired(t *testing.T) {
	r, l := record(t, Options{}), newLink("stdio", "s")
	r.fromClient(l, nil, message{text: callLine(1, "t", `,"arguments":{"a":1}`)})
	r.fromServer(l, message{text: `{"id":1,"result":{"resultType":"input_required","requestState":"x"}}`})
	r.fromClient(l, nil, message{text: callLine(2, "t", `,"arguments":{"a":2},"requestState":"x"`)})
	r.fromServer(l, message{text: resultLine(2, "r", "")})
	r.sweep(time.Now().Add(time.Hour))
	if len(r.open)+len(r.parked) > 0 {
		t.Error("an abandoned call is kept")
	}
	r.expect("arguments.a,status,protocol.rounds", `[1,"cancelled",1]`, `[2,"ok",1]`)
}

func TestPayloadsAndModes(t *testing.T) {
	for want, set := range map[string]func(*Options){
		`["ann@example.com","DENY",1]`:    func(o *Options) { o.DropResults = true },
		`["DENY",1]`:                      func(o *Options) { o.MetadataOnly = true },
		`["ann@example.com","r","ALLOW"]`: func(o *Options) { o.Mode = toolcall.Observe },
	} {
		o := monitor(t, "{type: pii_block}")
		set(&o)
		r := record(t, o)
		r.answer(callLine(1, "t", `,"arguments":{"to":"ann@example.com"}`), resultLine(1, "r", ""))
		text := r.expect("arguments.to,result,live.action,live.data_classes.#", want)
		for _, field := range []string{
			`"id"`, `"time"`, "duration_ms", "evaluation_time_ms", "policy_digest", "decision_id", "receipt_id",
		} {
			if !strings.Contains(text, field) {
				t.Errorf("no %s in %s", field, text)
			}
		}
	}
}
