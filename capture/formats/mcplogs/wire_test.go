package mcplogs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzWire(f *testing.F) { readertest.Fuzz(f, Wire) }

func TestACallThatWasCutShortIsRejectedNotLost(t *testing.T) {
	const log = `--> {"jsonrpc":"2.0","id":1,"method":"ping"}
--> {"method":"tools/call","params":{"na`
	readertest.Read(t, Wire.Read, log, nil).Want(t, "", 1)
}

func TestWhichMessageAnswersACall(t *testing.T) {
	const (
		call      = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{}}}`
		answer    = `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"done"}]}}`
		cancel    = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
		handshake = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}`

		answered, open = `0 a {} "done" ok`, `0 a {}`
	)
	wrapped := func(key, value, message string) string {
		return fmt.Sprintf(`{%q:%q,"message":%s}`, key, value, message)
	}
	for _, c := range []struct {
		name  string
		lines []string
		want  string
	}{
		{"behind prefixes", []string{"[info] --> " + call, "listening {ok}", "[info] <-- " + answer}, answered},
		{"another id", []string{call, strings.Replace(answer, `"id":1`, `"id":2`, 1)}, open},
		{"another server", []string{wrapped("server", "x", call), wrapped("server", "y", answer)}, open},
		{"the client's own answer", []string{call, wrapped("direction", "c2s", answer)}, open},
		{"after a restart", []string{call, handshake, answer}, open},
		{"cancelled", []string{call, cancel}, open + " cancelled"},
		{"cancelled too late", []string{call, answer, cancel}, answered},
		{"the server cancels its own request", []string{call, wrapped("direction", "s2c", cancel)}, open},
	} {
		t.Run(c.name, func(t *testing.T) {
			readertest.Read(t, Wire.Read, strings.Join(c.lines, "\n"), nil).Want(t, c.want, 0)
		})
	}
}
