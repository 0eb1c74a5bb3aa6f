package traces

import (
	"bufio"
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A forest is the traces of one file. It holds under 100 bytes for each span; the calls' content waits in texts.
type forest struct {
	out   *reader.Sink
	nodes []node
	// names has each session, agent and tool once, and numbers says where. Number 0 is the empty name.
	names   []string
	numbers map[string]int32
	// sampled has the numbers of the sessions of which a trace was sampled.
	sampled map[int32]bool
	// turns are by the outermost sighting of their call.
	turns map[*node]*callTurns
	// words are by the same.
	words map[*node][]*node
	// isFile says that all spans are there, so that a tool without any will get none.
	isFile bool
	limit  lengthLimit
	texts  textStore
	encode encoding
}

func newForest(out *reader.Sink, texts textStore) *forest {
	return &forest{
		out: out, texts: texts, names: []string{""}, numbers: map[string]int32{"": 0}, sampled: map[int32]bool{},
		encode: callRecord, turns: map[*node]*callTurns{}, words: map[*node][]*node{},
	}
}

// A node is what stays in memory of a span.
type node struct {
	// These are hashes, and 0 if unknown.
	trace, id, parent, callID, arguments uint64

	start int64
	// offset and length say where the call, or a model's turn, is in the texts.
	offset       int64
	length, line int32
	// These are numbers of names.
	session, agent, tool int32
	// next is 1 more than the index of another sighting of the same call, or 0 for none.
	next  int32
	layer layer
	// joined says that this is not the outermost sighting of its call.
	joined bool
	// sampled says that the session may lack calls.
	sampled, lostAttributes bool
	// onlyAsked marks a call that was a modelRequest, and hasUniqueID a request whose id no other call has.
	onlyAsked, hasUniqueID bool
	role
}

// readForest calls fill, and then sends on the calls in the spans that it added.
func readForest(in *reader.Input, out *reader.Sink, fill func(*forest) error) error {
	file, err := os.CreateTemp(in.TempDir, "spans")
	if err != nil {
		return out.Stop(err)
	}
	defer file.Close()
	_ = os.Remove(file.Name()) // nothing is left behind, however the process ends
	texts := &fileTexts{file: file, writer: bufio.NewWriterSize(file, reader.BufferSize)}
	f := newForest(out, texts)
	f.encode, f.isFile = packCall, true
	readErr := fill(f)
	if err := texts.writer.Flush(); err != nil {
		return out.Stop(err)
	}
	return errors.Join(readErr, f.send())
}

// readSpanDocuments is readForest for a file of JSON, in each of whose documents spansOf finds spans.
func readSpanDocuments(in *reader.Input, out *reader.Sink, spansOf func(d reader.Document, add func(*span))) error {
	return readForest(in, out, func(f *forest) error {
		return in.Documents(out, func(d reader.Document) error {
			spansOf(d, f.add)
			return out.Err()
		})
	})
}

func (f *forest) number(name string) int32 {
	if name == "" {
		return 0
	}
	number, known := f.numbers[name]
	if !known {
		name = strings.Clone(name)
		number = int32(len(f.names))
		f.numbers[name] = number
		f.names = append(f.names, name)
	}
	return number
}

func hashOrZero(text string) uint64 {
	if text == "" {
		return 0
	}
	return xxh3.HashString(text)
}

func (f *forest) add(s *span) {
	read := parsedBatch{encode: f.encode, isFile: f.isFile}
	read.add(s)
	f.plant(&read)
}

// plant takes in what was read of some spans.
func (f *forest) plant(read *parsedBatch) {
	f.limit.merge(read.limit)
	if read.mayHideCall {
		f.out.Doubt(droppedAttributesDoubt)
	}
	for _, parsedSpan := range read.spans {
		n := parsedSpan.node
		n.session, n.agent, n.tool = f.number(parsedSpan.session), f.number(parsedSpan.agent), f.number(parsedSpan.tool)
		if parsedSpan.rejected != nil {
			f.out.Reject(int64(n.line), parsedSpan.rejected)
			continue
		}
		if parsedSpan.call != "" {
			n.offset, n.length = f.texts.put(parsedSpan.call), int32(len(parsedSpan.call))
		}
		f.nodes = append(f.nodes, n)
	}
}

func (f *forest) send() error {
	calls := f.calls()
	meter := f.out.Meter()
	for i, at := range calls {
		meter.Step("putting the spans' calls in order", int64(i), int64(len(calls)))
		outermost := &f.nodes[at]
		call, ok, err := f.assemble(outermost)
		if ok {
			err = f.out.Accept(int64(outermost.line), call)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// assemble gives the outermost sighting of a call what only the inner ones saw, or rejects it.
func (f *forest) assemble(outermost *node) (call toolcall.Call, ok bool, _ error) {
	for n := range f.sightings(outermost) {
		text, err := f.texts.get(n.offset, n.length)
		if err != nil {
			return call, false, f.out.Stop(err)
		}
		if n.layer == modelResult {
			addResult(&call, text)
			continue
		}
		seen, err := decodeCall(text)
		switch {
		case n == outermost && err != nil:
			f.out.Reject(int64(n.line), err)
			return call, false, nil
		case n == outermost:
			call = seen
		case n.layer == modelRequest:
			call.Arguments = cmp.Or(call.Arguments, seen.Arguments)
		default:
			addSighting(&call, seen, err == nil)
		}
	}
	if outermost.isEvent {
		call.Tool = strings.ToValidUTF8(f.names[outermost.tool], "?")
		call.DurationMS = nil // an event is only a moment
	}
	call.Arguments, call.Result = f.limit.apply(call.Arguments), f.limit.apply(call.Result)
	call.Sampled = outermost.sampled || f.sampled[outermost.session]
	call.Session = strings.ToValidUTF8(cmp.Or(f.names[outermost.session], call.Session), "?")
	call.Agent = strings.ToValidUTF8(f.names[outermost.agent], "?")
	var err error
	call.UserRequest, err = f.request(outermost)
	if err := cmp.Or(err, f.addTurns(&call, outermost)); err != nil {
		return call, false, f.out.Stop(err)
	}
	return call, true, nil
}

// addSighting fills in a call from an inner span, which may be no valid call by itself: it need not name the tool.
func addSighting(call *toolcall.Call, inner toolcall.Call, isValid bool) {
	call.Arguments = cmp.Or(call.Arguments, inner.Arguments)
	call.Result = cmp.Or(call.Result, inner.Result)
	call.Server = cmp.Or(call.Server, inner.Server)
	call.Protocol = cmp.Or(call.Protocol, inner.Protocol)
	call.DurationMS = cmp.Or(call.DurationMS, inner.DurationMS)
	if inner.Status == toolcall.StatusProtocolError || inner.Status == toolcall.StatusBlocked ||
		inner.Status == toolcall.StatusCancelled || call.Status == toolcall.StatusOK && isValid {
		call.Status = inner.Status
	}
}
