package traces

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// An entry is one step of a [Gatherer]: the spans of a request, or the account of a release.
// Entries are stored as gob, so the names of these types' fields and the numbers of the layers must stay.
type entry struct {
	Pieces   []piece
	Accounts []account
}

// A piece is what one request has of one trace.
type piece struct {
	Trace uint64
	Spans []keptSpan
	// These are the request's lengthLimit.
	Longest, LongestCount int
	CutJSON               bool

	position uint64
	released bool
}

// A keptSpan is a node that stands without its forest. Of a span's content only its call is kept.
type keptSpan struct {
	ID, Parent, CallID, Arguments      uint64
	Start                              int64
	Session, Agent, Tool, Call         string
	Layer                              layer
	Sampled, LostAttributes            bool
	IsEvent, IsToolNode, NeedsToolNode bool
}

// An account says what a release did for one trace.
type account struct {
	Trace uint64
	// Oldest is the position of the trace's first piece, and Positions are those of the pieces that were new.
	Oldest    uint64
	Positions []uint64
	Sent      map[uint64]sentCall
}

// A sentCall is what must be remembered of a call, so that a later record of it adds to it.
type sentCall struct {
	// Slot and Key are 0 if it was rejected.
	Slot, Key    int64
	HasArguments bool
	Time         time.Time
	// Sum changes when more becomes known of the call.
	Sum uint64
}

func (e *entry) encode() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(e)
	return data.Bytes(), err
}

// ErrMalformed is the error of a request that cannot be decoded, and is no use to send again.
var ErrMalformed = errors.New("not a valid OTLP trace request")

// ReadRequest turns an OTLP request into an entry for a [Gatherer], or into nil if it has no spans.
// With [ErrMalformed], the entry has the spans that could be read and out has counted the rest as rejected.
func ReadRequest(format string, in *reader.Input, out *reader.Sink) ([]byte, error) {
	texts := &memoryTexts{}
	f := newForest(out, texts)
	spans := 0
	add := func(s *span) {
		spans++
		f.add(s)
	}
	read := otlpRequests
	if format == OTLPProtobuf.Name {
		read = protobufSpans
	}
	readErr := read(in, out, add)
	if err := out.Err(); err != nil {
		return nil, err
	}
	if readErr != nil {
		out.RejectRest(readErr)
	} else if spans == 0 && out.Source.Rejected > 0 && out.Source.Rejects[0].Reason != reader.ErrTooLarge.Error() {
		readErr = errors.New(out.Source.Rejects[0].Reason)
	}

	var data []byte
	if len(f.nodes) > 0 {
		var err error
		if data, err = (&entry{Pieces: f.pieces(*texts)}).encode(); err != nil {
			return nil, err
		}
	}
	if readErr != nil {
		return data, fmt.Errorf("%w: %w", ErrMalformed, readErr)
	}
	return data, nil
}

var errNoResourceSpans = errors.New(`it has no list of "resourceSpans"`)

// otlpRequests rejects a document that is neither empty nor traces, since it may hold calls in another format.
func otlpRequests(in *reader.Input, out *reader.Sink, add func(*span)) error {
	return in.Documents(out, func(d reader.Document) error {
		found := false
		otlpSpans(d, func(s *span) {
			found = true
			add(s)
		})
		if !found && !isTraceRequest(d.Result) {
			out.Reject(d.Line, errNoResourceSpans)
		}
		return out.Err()
	})
}

func isTraceRequest(document gjson.Result) bool {
	fields := document.Map()
	for _, key := range []string{"resourceSpans", "resource_spans"} {
		if list, has := fields[key]; has {
			return list.IsArray() || list.Type == gjson.Null
		}
	}
	return document.IsObject() && len(fields) == 0
}

// pieces sorts the nodes by trace.
func (f *forest) pieces(texts memoryTexts) []piece {
	var pieces []piece
	places := map[uint64]int{}
	for _, n := range f.nodes {
		at, known := places[n.trace]
		if !known {
			at = len(pieces)
			places[n.trace] = at
			pieces = append(pieces, piece{
				Trace: n.trace, Longest: f.limit.longest, LongestCount: f.limit.count, CutJSON: f.limit.cutJSON,
			})
		}
		kept := keptSpan{
			ID: n.id, Parent: n.parent, CallID: n.callID, Arguments: n.arguments, Start: n.start,
			Session: f.names[n.session], Agent: f.names[n.agent], Tool: f.names[n.tool], Layer: n.layer,
			Sampled: n.sampled, LostAttributes: n.lostAttributes,
			IsEvent: n.isEvent, IsToolNode: n.isToolNode, NeedsToolNode: n.needsToolNode,
		}
		if n.length > 0 {
			kept.Call = texts[n.offset]
		}
		pieces[at].Spans = append(pieces[at].Spans, kept)
	}
	return pieces
}

// addPiece undoes pieces.
func (f *forest) addPiece(p *piece) {
	for _, s := range p.Spans {
		f.nodes = append(f.nodes, node{
			trace: p.Trace, id: s.ID, parent: s.Parent, callID: s.CallID, arguments: s.Arguments, start: s.Start,
			offset: f.texts.put(s.Call), length: int32(len(s.Call)),
			session: f.number(s.Session), agent: f.number(s.Agent), tool: f.number(s.Tool), layer: s.Layer,
			sampled: s.Sampled, lostAttributes: s.LostAttributes,
			role: role{isEvent: s.IsEvent, isToolNode: s.IsToolNode, needsToolNode: s.NeedsToolNode},
		})
	}
}
