package described

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// A reading follows a description through one file.
type reading struct {
	description
	out   *reader.Sink
	queue *reader.Queue
	line  int64

	// header is what earlier documents have said of the later ones.
	header scope
	// opening is a hash of the document with which a session without an id began, and unnamed is its name.
	opening uint64
	unnamed string

	// seen has the hashed keys of all calls, including those that have left the queue.
	seen map[uint64]struct{}
	// turns counts how often each view has told of each id in turnsSession.
	turns        map[string]int
	turnsSession string
	// waiting are the calls of the latest call's session whose results may not name them.
	waiting []*reader.Entry
	latest  *reader.Entry
	// early are the results that found no call, by its id.
	early map[string]earlyResult

	// modelTurns are by session and id. lastTime is the latest that the log has named, which a new turn answers.
	modelTurns map[[2]string]*reader.Turn
	lastTime   time.Time
}

// A scope is what the enclosing objects say of the calls inside them.
type scope struct {
	session, agent, cwd string
	time                time.Time
	turn                *reader.Turn
	attachments         map[string]gjson.Result
	ledByAgent          bool
}

// callMark finds a call of any producer. JSON inside a string has its quotes escaped, and is not found.
var callMark = regexp.MustCompile(
	`"(tool_?[cC]alls|toolRequests)"\s*:\s*\[\s*\{|"(function_?[cC]all|toolUse)"\s*:\s*\{|` +
		`"tool(_name|Name)?"\s*:\s*"|:\s*"(tool_use|tool-call|function_call|tools/call)"`)

func (d description) read(in *reader.Input, out *reader.Sink) error {
	r := &reading{
		description: d,
		out:         out,
		queue:       reader.NewQueue(out),
		header:      d.scopeOf(filepath.ToSlash(out.File())),
		seen:        map[uint64]struct{}{},
		turns:       map[string]int{},
		early:       map[string]earlyResult{},
		modelTurns:  map[[2]string]*reader.Turn{},
	}
	r.queue.IsStray = func(reader.Document) bool { return false } // readDocument rejects those
	err := r.queue.ReadDocuments(in, func(document reader.Document) {
		r.line = document.Line
		Descend(document.Result, nil, nil, func(trail []gjson.Result) { r.readDocument(trail[0], document.Continued) })
	})
	if d.doubt != nil && r.latest != nil {
		if reason := d.doubt(out.File()); reason != "" {
			out.Doubt(reason)
		}
	}
	return err
}

// scopeOf is what a file's path says of its calls.
func (d description) scopeOf(file string) scope {
	s := scope{agent: d.agent, ledByAgent: d.subagentFile != nil && d.subagentFile.MatchString(file)}
	if d.sessionFile != nil {
		if match := d.sessionFile.FindStringSubmatch(file); match != nil {
			s.session = match[1]
		}
	}
	return s
}

func (r *reading) readDocument(document gjson.Result, continued bool) {
	owned := continued || r.owns != nil && r.owns(document) || r.recognise(document)
	if !owned {
		if callMark.MatchString(document.Raw) {
			r.reject("it holds a tool call, but is no part of " + r.title + "; put it in a file of its own")
		}
		return
	}
	if r.opening == 0 {
		r.opening = xxh3.HashString(document.Raw)
	}
	for i := range r.shapes {
		r.find(&r.shapes[i], document, r.header)
	}
}

// find reads the objects of a shape that are in the enclosing object.
func (r *reading) find(s *shape, enclosing gjson.Result, outer scope) {
	switch {
	case s.unpack != nil:
		for _, object := range s.unpack(enclosing) {
			r.readObject(s, object, outer)
		}
	case s.at != "":
		s.at.each(enclosing, func(object gjson.Result) { r.readObject(s, object, outer) })
	default:
		r.readObject(s, enclosing, outer)
	}
}

func (r *reading) readObject(s *shape, object gjson.Result, outer scope) {
	if s.when != nil && !s.when(object) {
		return
	}
	here := s.scopeOf(object, outer)
	if s.header {
		r.header.session, r.header.cwd, r.header.ledByAgent = here.session, here.cwd, here.ledByAgent
	}
	if s.opens {
		r.opening, r.unnamed = xxh3.HashString(object.Raw), ""
		r.queue.Requests.Take("") // it was the previous session's
	}
	if s.answers {
		r.giveUp(here.agent)
	}
	if s.request != nil {
		r.readRequest(s.request, object, here)
	}
	if s.unreadable != "" {
		r.reject(s.unreadable)
	}
	if s.turn != nil {
		here.turn = r.readTurn(s.turn, object, here)
	}
	r.noteTime(here.time)
	if s.call != nil {
		r.readCall(s.call, object, here)
	}
	if s.result != nil {
		r.readResult(s.result, object, here)
	}
	for i := range s.inside {
		r.find(&s.inside[i], object, here)
	}
	here.ledByAgent = here.ledByAgent || s.againLed
	s.again.each(object, func(inner gjson.Result) { r.readObject(s, inner, here) })
}

func (s *shape) scopeOf(object gjson.Result, outer scope) scope {
	here := outer
	here.session = cmp.Or(s.session.text(object), outer.session)
	here.agent = cmp.Or(s.agent.text(object), outer.agent)
	here.cwd = cmp.Or(s.cwd.text(object), outer.cwd)
	if s.sessionBy != nil {
		here.session = s.sessionBy(object, outer.session)
	}
	if at := reader.Time(s.time.in(object)); !at.IsZero() {
		here.time = at
	}
	if here.session != outer.session && s.header {
		here.ledByAgent = false
	}
	here.ledByAgent = here.ledByAgent || s.ledByAgent != nil && s.ledByAgent(object)
	if s.attachments != "" {
		here.attachments = s.attachments.in(object).Map()
	}
	return here
}

// unnamedSession names a session after its first document and its first call. The name is thus the same for a copy
// of the log and for the log once it has grown.
func (r *reading) unnamedSession(firstCall gjson.Result) string {
	if r.unnamed == "" && !r.manySessions {
		r.unnamed = fmt.Sprintf("%s-%016x", r.name, xxh3.HashStringSeed(firstCall.Raw, r.opening))
	}
	return r.unnamed
}

// fingerprint tells apart runs that have no id.
func fingerprint(object gjson.Result) string {
	return fmt.Sprintf("%016x", xxh3.HashString(object.Get("@ugly").Raw))
}

// objectOf is a value as JSON, for a shape whose objects must first be made.
func objectOf(value any) gjson.Result {
	text, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // it is valid
	return gjson.ParseBytes(text)
}

func (r *reading) reject(reason string) { r.out.Reject(r.line, errors.New(reason)) }
