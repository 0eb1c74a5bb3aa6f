package proxy

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

// inPieces reads at most size bytes at a time.
type inPieces struct {
	io.Reader
	size int
}

func (p inPieces) Read(buffer []byte) (int, error) {
	return p.Reader.Read(buffer[:min(len(buffer), p.size)])
}

// frames relays a stream, and gives what came out with the messages that were seen.
func frames(t *testing.T, stream string, size int, frame framing) (out string, seen []string) {
	var written strings.Builder
	see := func(m message) (string, bool) {
		if written.String() != strings.Join(seen, "") {
			t.Errorf("%q was written before it was seen", written.String())
		}
		seen = append(seen, m.text)
		return "", false
	}
	testkit.OK(t, relay(&written, inPieces{Reader: strings.NewReader(stream), size: size}, frame, watcher{see: see}))
	return written.String(), seen
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// dataOf reads an event stream the plain way: whole, and line by line. It leaves out the events without data.
func dataOf(stream string) (all []string) {
	for event := range strings.SplitSeq(lineEnds.Replace(stream), "\n\n") {
		var data []string
		for line := range strings.SplitSeq(event, "\n") {
			if value, ok := strings.CutPrefix(line, "data:"); ok {
				data = append(data, value)
			}
		}
		if words := strings.Fields(strings.Join(data, "\n")); len(words) > 0 {
			all = append(all, strings.Join(words, " "))
		}
	}
	return all
}

func FuzzFraming(f *testing.F) {
	f.Add(callLine(1, "t", "")+resultLine(1, "r", "")+"{", uint8(6))
	f.Add(": ping\r\nid: 1\r\ndata: [1,\r\n: b\r\ndata: 2]\r\n\r\ndata:3\r\r", uint8(0))
	f.Add("event: m\ndata: a\n\r\n\ndata: b", uint8(200))
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		out, lines := frames(t, stream, int(size)+1, mcpwire.LineEnd)
		if out != stream || !slices.Equal(lines, slices.Collect(strings.Lines(stream))) {
			t.Errorf("by line, wrote %q and saw %q", out, lines)
		}
		out, events := frames(t, stream, int(size)+1, byEvent())
		if out != stream || strings.Join(events, "") != stream {
			t.Errorf("by event, wrote %q and saw %q", out, events)
		}
		if strings.Contains(stream, "\ufeff") {
			return // dataOf knows no byte order mark
		}
		var data []string
		for _, event := range events {
			if words := strings.Fields(eventData(message{text: event}).text); len(words) > 0 {
				data = append(data, strings.Join(words, " "))
			}
		}
		if want := dataOf(stream); !slices.Equal(data, want) {
			t.Errorf("saw the data %q, want %q", data, want)
		}
	})
}

// Whatever passes an enforcing proxy must not be a call to a blocked tool, even for a server that ignores letter case.
func FuzzEnforcement(f *testing.F) {
	f.Add(callLine(1, "rm", ""))
	f.Add(callLine(1, "ls", `,"NAME":"rm"`))
	f.Add(callLine(1, "ls", `,"name":"r\u006d"`))
	f.Add(callLine(1, "ls", `,"arguments":{"a":[1]}`))
	f.Fuzz(func(t *testing.T, text string) {
		o := monitor(t, "{type: tool_blocklist, blocked: [rm]}")
		o.Mode = toolcall.Enforce
		p := New(o)
		ruled := p.fromClient(newLink("stdio", "s"), nil, message{text: text})
		testkit.OK(t, p.Close())
		var read struct {
			Method string
			Params struct{ Name string }
		}
		_ = json.Unmarshal([]byte(text), &read) // a lenient server uses what it could read
		if read.Method == mcpwire.CallMethod && read.Params.Name == "rm" && !ruled.stopped {
			t.Error("the call was forwarded")
		}
	})
}
