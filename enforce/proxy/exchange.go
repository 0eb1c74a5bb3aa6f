package proxy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/compression"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/text/sse"
	"github.com/woulddeny/woulddeny/toolcall"
)

const sessionHeader = "Mcp-Session-Id"

// An exchange is one HTTP request and its response.
type exchange struct {
	proxy    *Proxy
	upstream *url.URL
	request  *http.Request
	link     *link
	// body is the request's, if it has been read whole.
	body []byte
	ruling
	// status is the upstream's, or 0 if it gave none; events says that its body is an event stream.
	status int
	events bool
}

// serve forwards the request unless it is stopped. An exchange that carries no call ends when streams does.
func (x *exchange) serve(streams context.Context, w http.ResponseWriter, transport http.RoundTripper) {
	x.link = x.proxy.linkFor(x.request.Header.Get(sessionHeader))
	x.link.resumes = x.request.Method == http.MethodGet
	defer x.dropQuestions()
	if err := x.readRequest(); err != nil {
		http.Error(w, "woulddeny proxy: the request ended early", http.StatusBadRequest)
		return
	}
	if x.delayed != nil {
		r := x.proxy.admit(x.request.Context(), x.delayed)
		x.stopped, x.answer = r.stopped, r.answer
	}
	if x.stopped {
		x.refuse(w)
		return
	}
	defer x.settle() // also when a broken stream aborts the handler
	ctx, cancel := context.WithCancel(x.request.Context())
	defer cancel()
	if len(x.calls) == 0 {
		defer context.AfterFunc(streams, cancel)()
	}
	// It flushes each write of an event stream, or of a body of unknown length.
	forward := httputil.ReverseProxy{
		Rewrite:        x.rewrite,
		ModifyResponse: x.readResponse,
		Transport:      transport,
		BufferPool:     buffers,
		ErrorLog:       quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			why := fmt.Sprintf("woulddeny proxy: no answer from %s: %v", x.upstream.Host, err)
			http.Error(w, why, http.StatusBadGateway)
		},
	}
	forward.ServeHTTP(w, x.request.WithContext(ctx))
}

// refuse answers a stopped message in the server's place.
func (x *exchange) refuse(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if x.answer == "" {
		w.WriteHeader(http.StatusAccepted)
	} else if gjson.Get(x.answer, "error").Exists() {
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = io.WriteString(w, x.answer)
}

// linkFor gives an exchange its own link in its MCP session. A session older than the proxy has only its id.
func (p *Proxy) linkFor(id string) *link {
	if id == "" {
		return newLink("http", "")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	session := mcpwire.Hash(id)
	if p.links[session] == nil {
		p.links[session] = newLink("http", session).party
	}
	p.links[session].used = time.Now()
	return p.links[session].newLink()
}

func (x *exchange) readRequest() error {
	r := x.request
	guarded := x.proxy.guardsCalls()
	if guarded && strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		x.ruling = x.proxy.refuseUnread(message{}, "calls over a WebSocket cannot be judged")
		return nil
	}
	mustRead := r.Method == http.MethodPost || guarded
	if !mustRead || r.ContentLength == 0 {
		return nil
	}
	start, err := io.ReadAll(io.LimitReader(r.Body, maxMessage+1))
	if err != nil {
		return err
	}
	m := message{text: string(start), tooLarge: len(start) > maxMessage}
	if m.tooLarge {
		r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	} else {
		x.body = start
	}
	// OAuth's forms pass through here too, and are no lost calls.
	isForm := mediaType(r.Header) == "application/x-www-form-urlencoded"
	mayHideCall := m.head().Type == gjson.JSON || guarded && (m.tooLarge || strings.Contains(m.text, "{"))
	if !isForm || mayHideCall {
		x.link.caller = x.proxy.Identity.callerOf(r)
		x.ruling = x.proxy.fromClient(x.link, r.Header, m)
	}
	return nil
}

func mediaType(header http.Header) string {
	name, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	return name
}

// rewrite keeps the path, so that the upstream's other endpoints are reached too. The root stands for the MCP endpoint.
func (x *exchange) rewrite(r *httputil.ProxyRequest) {
	to := r.Out.URL
	to.Scheme, to.Host, to.RawQuery = x.upstream.Scheme, x.upstream.Host, r.In.URL.RawQuery
	r.Out.Host = ""
	if x.body != nil {
		// The transport knows this type of body to be in memory, and sends it in one write with the header.
		r.Out.Body = io.NopCloser(bytes.NewReader(x.body))
	}
	if to.Path == "/" || to.Path == x.upstream.Path {
		to.Path, to.RawPath = x.upstream.Path, x.upstream.RawPath
		to.RawQuery = strings.Trim(x.upstream.RawQuery+"&"+to.RawQuery, "&")
	}
	if user := x.upstream.User; user != nil && r.Out.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		r.Out.SetBasicAuth(user.Username(), password)
	}
	r.Out.Header.Set("Accept-Encoding", "identity") // so that the answer is forwarded as it came
}

func (x *exchange) readResponse(response *http.Response) error {
	p, l := x.proxy, x.link
	x.status = response.StatusCode
	x.events = mediaType(response.Header) == "text/event-stream"
	// A client that followed a redirect to the upstream itself would go unrecorded.
	if to, err := response.Location(); err == nil && to.Scheme == x.upstream.Scheme && to.Host == x.upstream.Host {
		to.Scheme, to.Host = "http", x.request.Host
		response.Header.Set("Location", to.String())
	}
	p.mu.Lock()
	if id := response.Header.Get(sessionHeader); id != "" && l.session == "" && l.handshake != "" {
		l.session, l.used = mcpwire.Hash(id), time.Now()
		p.links[l.session] = l.party
	}
	for _, c := range x.calls {
		c.signsIn = mcpwire.BeginsSignIn(x.status, response.Header)
	}
	mayAnswer := len(x.calls) > 0 || x.aboutTasks || l.handshake != "" || l.resumes && x.events
	p.mu.Unlock()
	if !mayAnswer || x.status == http.StatusSwitchingProtocols {
		return nil
	}
	if err := decompress(response); err != nil && p.guardsResults() {
		return fmt.Errorf("its answer is withheld, since it cannot be scanned: %w", err)
	}
	return x.watchBody(response)
}

// decompress undoes a compression that the upstream applied though it was asked not to.
// After an error the response is as it came.
func decompress(response *http.Response) error {
	decode, err := compression.Decoder(response.Header)
	if decode == nil {
		return err
	}
	compressed := response.Body
	response.Body = struct {
		io.Reader
		io.Closer
	}{decode(compressed), compressed}
	response.ContentLength = -1
	response.Header.Del("Content-Length")
	response.Header.Del("Content-Encoding")
	return nil
}

// watchBody replaces a response's body by one whose messages the proxy has seen.
func (x *exchange) watchBody(response *http.Response) error {
	p, l := x.proxy, x.link
	frame := framing(wholeBody)
	watch := watcher{strict: p.guardsResults, see: func(m message) (string, bool) { return p.fromServer(l, m) }}
	if x.events {
		frame = byEvent()
		watch.see = func(m message) (string, bool) {
			if instead, replaced := p.fromServer(l, eventData(m)); replaced {
				return sse.WithData(m.text, instead), true
			}
			return "", false
		}
	}
	size, body := response.ContentLength, response.Body
	// A small answer of known length is read here, which saves the hand-over between goroutines and a write.
	if !x.events && size >= 0 && size <= bufferSize {
		defer body.Close()
		whole := bytes.NewBuffer(make([]byte, 0, size))
		err := relay(whole, body, frame, watch)
		response.Body, response.ContentLength = io.NopCloser(whole), int64(whole.Len())
		if response.ContentLength != size {
			response.Header.Set("Content-Length", strconv.Itoa(whole.Len()))
		}
		return err
	}
	if p.guardsCalls() {
		response.ContentLength = -1 // the body may change
		response.Header.Del("Content-Length")
	}
	reader, writer := io.Pipe()
	response.Body = reader
	go func() {
		defer body.Close()
		writer.CloseWithError(relay(writer, body, frame, watch))
	}()
	return nil
}

// dropQuestions stops waiting for answers about tasks. One that comes on a resumed stream names its task.
func (x *exchange) dropQuestions() {
	x.proxy.mu.Lock()
	defer x.proxy.mu.Unlock()
	for id := range x.link.questions {
		x.proxy.dropQuestion(x.link, id)
	}
}

// settle accounts for the calls that the exchange has left unanswered.
func (x *exchange) settle() {
	p, l := x.proxy, x.link
	succeeded := x.status/100 == 2
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range x.calls {
		hungUp := x.request.Context().Err() != nil
		switch {
		case c.link != l: // answered, or between rounds
		case l.session != "" && succeeded && x.events:
			c.waitingSince = time.Now() // in a session, a broken stream cancels nothing
		case hungUp:
			p.end(c, toolcall.StatusCancelled)
		case succeeded && !x.events:
			p.onResponse(c, gjson.Result{})
		default:
			p.fail(c, fmt.Sprintf("HTTP %d without an answer to the call", cmp.Or(x.status, http.StatusBadGateway)))
		}
	}
	if x.request.Method == http.MethodDelete && succeeded {
		for c := range l.owed {
			p.end(c, toolcall.StatusCancelled)
		}
		delete(p.links, l.session)
	} else if x.status/100 == 4 && l.version == "" && len(l.owed) == 0 {
		delete(p.links, l.session) // an id that the upstream may never have given out
	}
}
