package reader_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/toolcall"
)

func readRecords(in *reader.Input, out *reader.Sink) error { return in.Records(out) }

func TestABadValueDoesNotSpoilThoseAfterIt(t *testing.T) {
	huge := `{"tool":"huge","arguments":"` + strings.Repeat("x", toolcall.MaxSize+reader.BufferSize) + `"}`
	for name, bad := range map[string]string{"invalid": `{"tool":oops}`, "too large": huge} {
		values := []string{`{"tool":"a"}`, bad, `{"tool":"b"}`}
		for layout, text := range map[string]string{
			"lines": strings.Join(values, "\r\n"),
			"list":  "[" + strings.Join(values, ",\n") + "]",
		} {
			t.Run(name+" in "+layout, func(t *testing.T) {
				found := readertest.Read(t, readRecords, text, nil)
				found.Want(t, "0 a\n0 b", 1)
				if !t.Failed() && (found.Source.Rejects[0].Line != 2 || found.Records[1].Line != 3) {
					t.Errorf("rejects %v, and b on line %d", found.Source.Rejects, found.Records[1].Line)
				}
			})
		}
	}
}

func TestAListThatIsNotClosedWasCutShort(t *testing.T) {
	found := readertest.Read(t, readRecords, `[{"tool":"a"},`, nil)
	if len(found.Records) != 1 || found.Err == nil || !strings.Contains(found.Err.Error(), "cut short") {
		t.Errorf("%d calls, error %v", len(found.Records), found.Err)
	}
}

func TestServerSentEventsAreReadAsTheirData(t *testing.T) {
	var got []string
	read := func(in *reader.Input, out *reader.Sink) error {
		return in.Documents(out, func(d reader.Document) error {
			got = append(got, fmt.Sprint(d.Line, " ", d.Raw))
			return nil
		})
	}
	const events = ": keep-alive\nevent: delta\ndata: {\"n\":1}\n\ndata:{\"n\":2}\ndata: [DONE]\n"
	readertest.Read(t, read, events, nil).Want(t, "", 0)
	if want := []string{`3 {"n":1}`, `5 {"n":2}`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
