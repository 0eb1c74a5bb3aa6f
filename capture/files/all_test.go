package files

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// manyFiles has empty files, files that fill their batches, and one that is said to be too large to read ahead.
func manyFiles(t *testing.T) (files []File) {
	for n, calls := range []int{3, 0, 50, 1, 50, 2, 2, 7, 1} {
		line := fmt.Sprintf(`{"tool":"t%d","result":"%s"}`+"\n", n, strings.Repeat("x", calls*calls*100))
		files = append(files, File{Path: testkit.File(t, "calls.jsonl", strings.Repeat(line, calls))})
	}
	files[5].Size = mostBytesAhead + 1
	return files
}

func TestReadingAheadKeepsTheOrder(t *testing.T) {
	files := manyFiles(t)
	var seen []any
	each := func(r *record.Record) error {
		seen = append(seen, r.Digest)
		return nil
	}
	for _, file := range files {
		source, err := Read(t.Context(), file, Options{}, each)
		testkit.OK(t, err)
		seen = append(seen, source)
	}
	want := seen
	seen = nil
	testkit.OK(t, ReadAll(t.Context(), files, Options{}, each, func(s record.Source) { seen = append(seen, s) }))
	if !reflect.DeepEqual(seen, want) {
		t.Errorf("got %v\nwant %v", seen, want)
	}
}

func TestAnErrorStopsTheFilesThatAreReadAhead(t *testing.T) {
	full, calls := errors.New("full"), 0
	err := ReadAll(t.Context(), manyFiles(t), Options{}, func(*record.Record) error {
		calls++
		return full
	}, func(record.Source) { t.Error("a file was finished") })
	if !errors.Is(err, full) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestAnotherBuildReadsAgain(t *testing.T) {
	before, known := Reading(nil, Options{})
	own, _ := thisProgram()
	own.Lo++
	saved := thisProgram
	defer func() { thisProgram = saved }()
	thisProgram = func() (xxh3.Uint128, error) { return own, nil }
	if after, _ := Reading(nil, Options{}); !known || after == before {
		t.Errorf("both builds give %v", after)
	}
}
