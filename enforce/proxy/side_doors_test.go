package proxy

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

const (
	scanSSN = "{type: output_scan, categories: [ssn]}"
	hidden  = "[REDACTED:ssn]"
	ssnText = `{"type":"text","text":"` + ssn + `"}`
)

func fetchLine(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + "}\n"
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestEveryPartThatAModelReadsIsScanned(t *testing.T) {
	call, read := callLine(1, "t", ""), fetchLine("resources/read", `{"uri":"db://a"}`)
	prompt := fetchLine("prompts/get", `{"name":"p"}`)
	for name, c := range map[string]struct{ request, members, want string }{
		"a result beside an error": {call, `"result":{"content":[` + ssnText + `]},"error":{"message":"m"}`, hidden},
		"an error's data":          {call, `"error":{"code":1,"message":"m","data":{"row":"` + ssn + `"}}`, hidden},
		"an error that is a text":  {call, `"error":"` + ssn + `"`, hidden},
		"a repeated result":        {call, `"result":{"content":[` + ssnText + `]},"result":{"content":[]}`, hidden},
		"a result beside a method": {call, `"method":"ping","result":{"content":[` + ssnText + `]}`, hidden},
		"a line of a file in JSON": {
			call, `"result":{"content":[{"type":"text","text":"{\"file\":\"a\\n` + ssn + `\"}"}]}`, hidden,
		},
		"a line in Python's notation": {
			call, `"result":{"content":[{"type":"text","text":"{'file': 'a\\n` + ssn + `'}"}]}`, "INCOMPLETE",
		},
		"a key":                  {call, `"result":{"content":[],"structuredContent":{"` + ssn + `":1}}`, hidden},
		"an old server's result": {call, `"result":{"toolResult":"` + ssn + `"}`, hidden},
		"a link": {
			call, `"result":{"content":[{"type":"resource_link","uri":"db://` + ssn + `","name":"n"}]}`, hidden,
		},
		"a resource": {read, `"result":{"contents":[{"uri":"db://a","text":"` + ssn + `"}]}`, hidden},
		"a blob of text": {
			read, `"result":{"contents":[{"uri":"db://a","blob":"` + inBase64(ssn) + `"}]}`, inBase64(hidden),
		},
		"another blob": {
			read, `"result":{"contents":[{"uri":"db://a","blob":"` + inBase64("\xff"+ssn) + `"}]}`,
			`"error":{"code":-32000,"message":"Result withheld by policy: UNEVALUATED`,
		},
		"a picture": {read, `"result":{"contents":[{"mimeType":"image/png","blob":"/9j/"}]}`, `"blob":"/9j/"`},
		"a prompt":  {prompt, `"result":{"messages":[{"role":"user","content":` + ssnText + `}]}`, hidden},
	} {
		t.Run(name, func(t *testing.T) {
			r := record(t, enforce(t, scanSSN))
			got := r.exchange(newLink("stdio", "s"), c.request, `{"jsonrpc":"2.0","id":1,`+c.members+"}")
			if strings.Contains(got, ssn) || !strings.Contains(got, c.want) || !gjson.Valid(got) {
				t.Errorf("the client got %s", got)
			}
			testkit.OK(t, r.Close())
		})
	}
}

func TestAFetchIsRecordedButIsNoToolCall(t *testing.T) {
	r := record(t, enforce(t, "{type: tool_allowlist, allowed: [t]}"))
	l, contents := newLink("stdio", "s"), response(1, `{"contents":[{"text":"hello"}]}`)
	r.exchange(l, fetchLine("resources/read", `{"uri":"db://a","_meta":{"k":1}}`), contents)
	r.fromClient(l, nil, message{text: callLine(2, "resources/read", "")})
	r.expect("tool,arguments,status,live.action,protocol.method",
		`["resources/read",{"uri":"db://a"},"ok","ALLOW","resources/read"]`, `["resources/read",{},"blocked","DENY"]`)
}

func TestAnAnswerIsScannedOrWithheldWhateverItsWrapping(t *testing.T) {
	answer := resultLine(1, ssn, "")
	plainly := func(status int, text string, headers ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			for ; len(headers) > 0; headers = headers[2:] {
				w.Header().Set(headers[0], headers[1])
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, text)
		}
	}
	var zipped strings.Builder
	zip := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zip, answer)
	testkit.OK(t, zip.Close())
	for name, c := range map[string]struct {
		upstream http.HandlerFunc
		want     string
	}{
		"gzip":               {plainly(200, zipped.String(), "Content-Encoding", "gzip"), hidden},
		"another encoding":   {plainly(200, answer, "Content-Encoding", "br"), "cannot be scanned"},
		"a byte order mark":  {plainly(200, "\ufeff"+answer), ""},
		"a web error":        {plainly(500, "no row "+ssn), ""},
		"a web error's JSON": {plainly(500, `{"detail":"`+ssn+`"}`), ""},
		"a sign-in challenge": {
			plainly(401, `{"jsonrpc":"2.0","id":1,"error":{"message":"`+ssn+`"}}`, "WWW-Authenticate", "Bearer"),
			hidden,
		},
		"an event": {
			plainly(200, "retry: 500\ndata: "+answer+"\n", "Content-Type", "text/event-stream"), "retry: 500\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := record(t, enforce(t, scanSSN))
			_, got := send(t, "POST", r.front(c.upstream), callLine(1, "t", ""), sessionHeader, "s")
			if strings.Contains(got, ssn) || !strings.Contains(got, c.want) {
				t.Errorf("the client got %q", got)
			}
			r.stop()
			testkit.OK(t, r.Close())
		})
	}
}
