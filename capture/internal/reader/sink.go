package reader

import (
	"cmp"
	"context"
	"crypto/rand"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/stamp"
	"github.com/woulddeny/woulddeny/internal/text/progress"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A Sink takes what a reader finds in one file. An error from any of its methods means that reading must stop.
type Sink struct {
	// Source is what has been found so far.
	Source record.Source
	// Disk is a reader's only way to other files. A check that skips unchanged files must know what to compare.
	Disk *stamp.Set

	ctx      context.Context
	each     func(*record.Record) error
	namer    *record.Namer
	record   record.Record
	lastLine int64
	sessions map[int64]struct{}
	live     bool
	// stop is a failure that is not the file's fault. Readers pass it up like any other.
	stop error
}

// NewSink hands calls to each, in a record that is reused. The name is the user's for the file.
// The path must be the same whenever the file is read, since it names the calls that have no session.
func NewSink(ctx context.Context, name, path string, each func(*record.Record) error) *Sink {
	return &Sink{
		Source:   record.Source{Name: name, Path: path},
		ctx:      ctx,
		each:     each,
		namer:    record.NewNamer(path),
		sessions: map[int64]struct{}{},
	}
}

// MarkLive says that the input is one of a sender's many requests.
func (s *Sink) MarkLive() {
	s.live = true
	s.Source.Path = record.LiveSource
}

// Accept is the one place that every call of every format passes. It unwraps the arguments, and makes unknown
// what was redacted or cut short. Then it names the call, counts it and hands it on.
// The call must have come from [toolcall.Parse]. Most readers use [Sink.Call], which sees to that.
func (s *Sink) Accept(line int64, call toolcall.Call) error {
	keepKnown(&call)
	return s.acceptKnown(line, &call)
}

func (s *Sink) acceptKnown(line int64, call *toolcall.Call) error {
	if s.live && call.ID == "" && call.Time.IsZero() {
		call.ID = rand.Text() // nothing could tell a retry from a repeat, and a repeat must not be lost
	}
	otherSession := call.Session != "" && call.Session != s.record.Session
	s.lastLine = line
	s.record = record.Record{Call: *call, Source: s.Source.Path, Line: line}
	if otherSession {
		s.sessions[s.record.Group()] = struct{}{}
		s.Source.Sessions = int64(len(s.sessions))
	}
	s.namer.Name(&s.record)
	s.Source.Count(&s.record)
	if err := s.Err(); err != nil {
		return err
	}
	return s.Stop(s.each(&s.record))
}

// Call takes a call that a reader has put together, and holds it to the rules of a call record.
func (s *Sink) Call(line int64, call toolcall.Call) error {
	made := parsedRecord{line: line, call: call}
	made.check()
	return s.takeRecord(&made)
}

var droppedLine = regexp.MustCompile(`^\{\s*"dropped"\s*:\s*(\d{1,12})\s*\}$`)

// Dropped reads the line that a recorder writes for calls that it could not keep.
func Dropped(text string) (count int64, ok bool) {
	match := droppedLine.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	count, err := strconv.ParseInt(match[1], 10, 64)
	return count, err == nil
}

// doubtIn reads the line that convert writes for a doubt about its input.
func doubtIn(text string) (reason string, ok bool) {
	const longest = 2000
	if len(text) > longest || !IsJSON(text) {
		return "", false
	}
	line := gjson.Parse(text)
	reason = strings.Clone(line.Get("doubt").Str)
	return reason, reason != "" && hasOnly(line, []string{"doubt"})
}

// Reject counts a record that cannot be read. The reason says what the user can do about it.
func (s *Sink) Reject(line int64, reason error) {
	s.lastLine = line
	s.Source.Reject(line, reason)
}

// Doubt says why the file cannot support go, and what the user can do about it. It is stored with the source.
func (s *Sink) Doubt(reason string) { s.Source.Doubt(reason) }

// File is the path of the file being read. It is empty for a stream or a request, which have no files beside them.
func (s *Sink) File() string {
	if !filepath.IsAbs(s.Source.Path) {
		return ""
	}
	return s.Source.Path
}

// RejectRest counts all that follows the last record as one rejected record.
func (s *Sink) RejectRest(reason error) { s.Reject(s.lastLine+1, reason) }

// Stop notes a failure that is not the file's fault, such as a full disk, and returns it. It does nothing for nil.
func (s *Sink) Stop(err error) error {
	if s.stop == nil {
		s.stop = err
	}
	return err
}

// Err is why the work must stop, or nil. A reader that hands over nothing for a long time checks it.
func (s *Sink) Err() error { return cmp.Or(s.stop, s.ctx.Err()) }

// Context ends when the work must stop.
func (s *Sink) Context() context.Context { return s.ctx }

// Meter is for a reader that has much left to do when it has read its file. It is nil for a live request.
func (s *Sink) Meter() *progress.Meter {
	if s.live {
		return nil
	}
	return progress.Of(s.ctx)
}
