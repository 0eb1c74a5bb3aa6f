package probe

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

type obj = map[string]any

const (
	fakeLife     = time.Second
	fakeCapacity = 3
	hostile      = "<script>alert(1)</script> | \x1b[31m ada@example.com"
)

// fake is a server of both eras, written without the SDK so that it can get anything wrong.
type fake struct {
	defect, sessions string
	*histories
	url string
	// Guarded by the histories' lock.
	open            map[string]int
	called          []string
	wedged, cutting int
	// started and cut each get a value for every slow call.
	started, cut chan time.Time
}

type histories struct {
	sync.Mutex
	byHandle  map[string]*history
	bySession map[string]*history
	order     []string
	// now moves only when a check waits.
	now time.Duration
}

type history struct {
	handle, owner, text string
	used                time.Duration
}

func serve(t *testing.T, defect, sessions string, shared *histories) *fake {
	f := &fake{defect: defect, sessions: sessions, open: map[string]int{}}
	f.started, f.cut = make(chan time.Time, 8), make(chan time.Time, 8)
	f.histories = cmp.Or(shared, &histories{byHandle: map[string]*history{}, bySession: map[string]*history{}})
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fake) callRuns(time.Duration) <-chan time.Time { return f.started }
func (f *fake) cutNoticed() <-chan time.Time            { return f.cut }

func (f *fake) elapsed(d time.Duration) <-chan time.Time {
	f.Lock()
	defer f.Unlock()
	f.now += d
	return time.After(0)
}

func (f *fake) has(defect string) bool { return f.defect == defect }

func text(s string) obj     { return obj{"content": []obj{{"type": "text", "text": s}}} }
func refusal(s string) obj  { return obj{"content": text(s)["content"], "isError": true} }
func rpcError(code int) obj { return obj{"code": code, "message": hostile} }

func send(w io.Writer, m obj) {
	m["jsonrpc"] = "2.0"
	_ = json.NewEncoder(w).Encode(m)
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	message := gjson.ParseBytes(data)
	params := message.Get("params")
	version := mcpwire.Member(params.Get("_meta"), mcpwire.VersionKey).Str
	w.Header().Set("Content-Type", "application/json")
	f.Lock()
	defer f.Unlock()
	switch {
	case r.Method == http.MethodDelete:
		delete(f.open, r.Header.Get("Mcp-Session-Id"))
		return
	case r.Method == http.MethodGet:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	case !message.Get("id").Exists() || !message.Get("method").Exists():
		w.WriteHeader(http.StatusAccepted)
		return
	case version != "" && f.has("discover gets HTTP 500"):
		http.Error(w, "oops", http.StatusInternalServerError)
		return
	case version != "" && f.has("discover is cut off"):
		panic(http.ErrAbortHandler)
	case version != "" && f.has("declines in plain text"):
		http.Error(w, "unsupported protocol version", http.StatusBadRequest)
		return
	case params.Get("name").Str == "slow":
		f.called = append(f.called, "slow")
		f.Unlock()
		f.started <- time.Now()
		<-r.Context().Done()
		f.Lock()
		// Each era cancels its first slow call and drops its second.
		f.cutting++
		dropped := f.cutting%2 == 0
		if f.has("dropping wedges it") && dropped || f.has("cancelling wedges it") && !dropped {
			f.wedged = 1
		}
		f.cut <- time.Now()
		return
	case params.Get("name").Str == "confirm" && version == "" && !f.has("never asks"):
		w.Header().Set("Content-Type", "text/event-stream")
		question := obj{"id": "q", "method": "roots/list"}
		answer := obj{"id": message.Get("id").Value(), "result": text("done")}
		for _, m := range []obj{question, answer} {
			fmt.Fprint(w, "data: ")
			send(w, m)
			fmt.Fprint(w, "\n")
		}
		return
	}
	result, failure := f.answer(w, r, message.Get("method").Str, version, params)
	if failure != nil {
		send(w, obj{"id": message.Get("id").Value(), "error": failure})
		return
	}
	if version != "" && result["resultType"] == nil && !f.has("no resultType") {
		result["resultType"] = "complete"
	}
	if version != "" && result["content"] == nil && !f.has("no cache hints") {
		result["ttlMs"], result["cacheScope"] = 0, "private"
	}
	send(w, obj{"id": message.Get("id").Value(), "result": result})
}

func (f *fake) answer(
	w http.ResponseWriter, r *http.Request, method, version string, params gjson.Result,
) (result, failure obj) {
	info := obj{"name": "fake", "version": "1.0"}
	capabilities := obj{"tools": obj{}, "resources": obj{}, "logging": obj{}}
	if f.has("no version") {
		info["version"] = ""
	}
	switch {
	case version != "" && f.has("handshake only"), version == "" && f.has("modern only"):
		return nil, rpcError(-32601)
	case version != "" && version != mcpwire.Modern && !f.has("takes any version"):
		return nil, obj{"code": -32022, "message": "unsupported", "data": obj{"supported": []string{mcpwire.Modern}}}
	}
	switch method {
	case "initialize":
		agreed := params.Get("protocolVersion").Str
		if f.has("initialize crashes") {
			return nil, rpcError(-32603)
		}
		if !f.has("takes any version") && (agreed != "2025-06-18" || f.has("latest handshake only")) {
			agreed = lastHandshake
		}
		if f.sessions != "stateless" {
			id := "session-" + rand.Text()
			f.open[id] = 0
			w.Header().Set("Mcp-Session-Id", id)
		}
		return obj{"protocolVersion": agreed, "serverInfo": info, "capabilities": capabilities}, nil
	case "server/discover":
		if f.has("empty discover") {
			return obj{}, nil
		}
		if f.has("discover crashes") {
			return nil, rpcError(-32603)
		}
		return obj{"supportedVersions": []string{mcpwire.Modern}, "capabilities": capabilities,
			"_meta": obj{"io.modelcontextprotocol/serverInfo": info}}, nil
	case "tools/list":
		return f.tools(params.Get("cursor").Str), nil
	case "resources/list":
		if f.has("a list without items") {
			return obj{}, nil
		}
		if !f.has("resources only advertised") {
			return obj{"resources": []obj{{"uri": "test://a", "name": "a"}}}, nil
		}
	case "prompts/list":
		if f.has("prompts not advertised") {
			return obj{"prompts": []obj{{"name": "a"}}}, nil
		}
	case "tools/call":
		return f.call(r, version, params)
	}
	return nil, rpcError(-32601)
}

func (f *fake) tools(cursor string) obj {
	names := []string{"echo", "boom", "confirm"}
	schema := obj{"type": "object", "properties": obj{"text": obj{"type": "string"}}}
	result := obj{"nextCursor": "2"}
	if f.has("new required argument") {
		schema["required"] = []string{"text"}
	}
	if cursor != "" {
		names = []string{"slow", "ask", "spare"}
		if f.has("tool removed") {
			names = names[:2]
		}
		if !f.has("endless paging") {
			result = obj{}
		}
	}
	var tools []obj
	for _, name := range names {
		tools = append(tools, obj{"name": name, "inputSchema": schema})
	}
	result["tools"] = tools
	return result
}

func (f *fake) call(r *http.Request, version string, params gjson.Result) (result, failure obj) {
	name, session := params.Get("name").Str, r.Header.Get("Mcp-Session-Id")
	f.called = append(f.called, name)
	if f.wedged > 0 {
		f.wedged--
		return nil, rpcError(-32603)
	}
	switch name {
	case "echo":
		if session != "" {
			f.open[session]++
		}
		valid := params.Get("arguments.text").Type == gjson.String
		switch {
		case valid && f.has("refuses valid arguments"), f.has("one call a session") && f.open[session] > 3:
			return refusal(hostile + " " + r.Header.Get("Authorization") + " " + session), nil
		case !valid && f.has("invalid became a protocol error"):
			return nil, rpcError(-32602)
		case !valid && !f.has("takes invalid arguments"):
			return refusal("text must be a string"), nil
		}
		return text("ok"), nil
	case "boom":
		if f.has("failure is a protocol error") {
			return nil, rpcError(-32603)
		}
		return refusal("boom"), nil
	case "confirm":
		if params.Get("inputResponses.q.content.sure").Bool() || f.has("never asks") {
			return text("done"), nil
		}
		question := obj{
			"message":         "Sure?",
			"requestedSchema": obj{"type": "object", "properties": obj{"sure": obj{"type": "boolean"}}},
		}
		return obj{"resultType": "input_required",
			"inputRequests": obj{"q": obj{"method": "elicitation/create", "params": question}}}, nil
	case "ask":
		return f.ask(r.Header.Get("Authorization"), session, version, params.Get("arguments"))
	}
	if f.has("runs any tool") {
		return text("ok"), nil
	}
	return nil, rpcError(-32602)
}

func (f *fake) ask(owner, session, version string, arguments gjson.Result) (result, failure obj) {
	if f.has("one history for all") || f.has("the connection is the conversation") && version != "" {
		session = "everyone"
	}
	handle := arguments.Get("conversation").Str
	h := f.bySession[session]
	if handle != "" {
		h = f.byHandle[handle]
		if h == nil && f.has("unknown handle gets the latest") {
			h = f.byHandle[f.order[len(f.order)-1]]
		}
		switch {
		case h == nil && f.has("unknown handle is a protocol error"):
			return nil, rpcError(-32602)
		case h == nil, h.owner != owner && !f.has("any principal"), f.now-h.used > fakeLife && !f.has("never expires"):
			return refusal(mcpcall.AG2.Refusal + " " + handle), nil
		case f.has("handle forgets"):
			h.text = ""
		}
	}
	if f.sessions == "off" {
		return text(arguments.Get("message").Str), nil
	}
	if h == nil {
		h = &history{handle: "handle-" + rand.Text(), owner: owner}
		f.byHandle[h.handle], f.order = h, append(f.order, h.handle)
		if len(f.order) > fakeCapacity && !f.has("never evicts") {
			delete(f.byHandle, f.order[0])
			f.order = slices.Delete(f.order, 0, 1)
		}
		if session != "" && !f.has("ignores the session") {
			f.bySession[session] = h
		}
	}
	h.text, h.used = strings.TrimSpace(h.text+" "+arguments.Get("message").Str), f.now
	result = text(h.text + "\n" + h.handle)
	result["_meta"] = obj{mcpcall.AG2.MetaKey: h.handle}
	if f.has("handle in structuredContent") {
		result["structuredContent"] = obj{"conversation": h.handle}
	}
	return result, nil
}
