// Package readertest tests a format against its samples.
//
// The samples of a format are the files in testdata/NAME of its family. Beside each lies a file of the same name plus
// ".want", with the [Outline] of its calls.
package readertest

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Found is what came of reading a text.
type Found struct {
	Records []record.Record
	Source  record.Source
	Err     error
}

// Read runs a format's Read, or a function like it, on a text. The mapping is that of --map, and may be nil.
func Read(t testing.TB, read func(*reader.Input, *reader.Sink) error, text string, mapping map[string]string) Found {
	var found Found
	out := reader.NewSink(t.Context(), "sample", "sample", func(r *record.Record) error {
		found.Records = append(found.Records, *r)
		return nil
	})
	in := &reader.Input{Reader: bufio.NewReaderSize(strings.NewReader(text), reader.BufferSize), Map: mapping}
	found.Err = read(in, out)
	found.Source = out.Source
	return found
}

// Outline has a line for each call: the number of its session (0 for none), its tool, arguments, result and status.
// What is unknown is left out.
func Outline(records []record.Record) string {
	var lines []string
	sessions := map[string]int{"": 0}
	for _, r := range records {
		if _, seen := sessions[r.Session]; !seen {
			sessions[r.Session] = len(sessions)
		}
		line := fmt.Sprintln(sessions[r.Session], r.Tool, r.Arguments, r.Result, r.Status)
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n")
}

// Want fails the test unless the whole text was read, as the calls of this outline and this many rejected records.
func (f Found) Want(t testing.TB, outline string, rejected int64) {
	t.Helper()
	if got := Outline(f.Records); got != outline {
		t.Errorf("got the calls\n%s\nwant\n%s", got, outline)
	}
	if f.Err != nil || f.Source.Rejected != rejected {
		t.Errorf("error %v and rejects %v, want no error and %d rejects", f.Err, f.Source.Rejects, rejected)
	}
}

// A Sample is a file in some format, and the outline of its calls.
type Sample struct {
	Path, Text, Want string
}

// Samples loads the samples in the folders that a pattern matches.
func Samples(t testing.TB, folders string) []Sample {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folders, "*"))
	testkit.OK(t, err)
	var samples []Sample
	for _, path := range paths {
		if strings.HasSuffix(path, ".want") || filepath.Base(filepath.Dir(path)) == "fuzz" {
			continue // go test keeps the inputs that failed in testdata/fuzz
		}
		text, err := os.ReadFile(path)
		testkit.OK(t, err)
		want, err := os.ReadFile(path + ".want")
		testkit.OK(t, err)
		samples = append(samples, Sample{Path: path, Text: string(text), Want: strings.TrimSpace(string(want))})
	}
	return samples
}

// Fuzz checks that a format recognises its samples and reads them right.
// From those seeds, it checks that whatever the format makes of any input is valid call records.
func Fuzz(f *testing.F, format reader.Format) {
	samples := Samples(f, filepath.Join("testdata", format.Name))
	if len(samples) == 0 {
		f.Fatalf("testdata/%s has no samples", format.Name)
	}
	for _, sample := range samples {
		f.Log(sample.Path)
		if !format.Recognise(reader.Head{Text: sample.Text}) {
			f.Error("the sample is not recognised")
		}
		Read(f, format.Read, sample.Text, nil).Want(f, sample.Want, 0)
		f.Add(sample.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		format.Recognise(reader.Head{Text: text}) // it must not panic
		Read(t, format.Read, text, nil).WantValid(t)
	})
}

// WantValid fails the test unless each call can be written as a call record and read back.
func (f Found) WantValid(t testing.TB) {
	t.Helper()
	for _, r := range f.Records {
		text, err := r.MarshalJSON()
		testkit.OK(t, err)
		_, err = toolcall.Parse(string(text))
		testkit.OK(t, err)
	}
}

// WantRequests fails the test unless the calls have these requests, one each.
func (f Found) WantRequests(t testing.TB, want ...string) {
	t.Helper()
	var got []string
	for _, r := range f.Records {
		got = append(got, r.UserRequest)
	}
	if !slices.Equal(got, want) || f.Err != nil || f.Source.Rejected > 0 {
		t.Errorf("got the requests %q, want %q; error %v, rejects %v", got, want, f.Err, f.Source.Rejects)
	}
}
