package proxy

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/woulddeny/woulddeny/enforce/recorder"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// namedPipe gives a sink on a pipe, and the pipe's other end.
func namedPipe(t *testing.T) (recorder.Sink, *os.File) {
	path := filepath.Join(t.TempDir(), "pipe")
	testkit.OK(t, syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDWR, 0) // read-only would wait for a writer
	testkit.OK(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	sink, err := ToFile(path)
	testkit.OK(t, err)
	return sink, reader
}

func TestAStalledPipeHoldsUpNothing(t *testing.T) {
	sink, _ := namedPipe(t)
	r := record(t, Options{Sinks: []recorder.Sink{sink}})
	r.answer(callLine(1, "a", ""), resultLine(1, strings.Repeat("x", 2<<20), ""))
	r.answer(callLine(1, "b", ""), resultLine(1, "r", ""))
	if err := r.Close(); err == nil || !strings.Contains(err.Error(), "2 records were not written") {
		t.Errorf("got %v", err)
	}
	expectLines(t, r.path, "tool", `["a"]`, `["b"]`)
}

func TestAPipeThatPausesLosesNothing(t *testing.T) {
	sink, reader := namedPipe(t)
	lines := strings.Repeat(strings.Repeat("x", 999)+"\n", 500)
	for range 2 {
		testkit.OK(t, sink.Write([]byte(lines), 0))
	}
	got := make([]byte, 2*len(lines))
	_, err := io.ReadFull(reader, got)
	testkit.OK(t, err)
	testkit.OK(t, sink.Close())
	if string(got) != lines+lines {
		t.Error("the reader got other lines")
	}
}
