package tables

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

const steps = `{"steps":[{"op":{"fn":"a","in":"{\"n\":1}"}},{"op":{}}]}`

var stepsMap = map[string]string{"each": "steps", "tool": "op.fn", "arguments": "op.in"}

func TestMapReachesIntoUnknownJSON(t *testing.T) {
	readertest.Read(t, Mapped.Read, steps, stepsMap).Want(t, `0 a {"n":1}`, 1)
}

func FuzzMapped(f *testing.F) {
	f.Add(steps)
	f.Fuzz(func(t *testing.T, text string) { readertest.Read(t, Mapped.Read, text, stepsMap).WantValid(t) })
}

func TestMapReachesNestedListsAndTheObjectsAroundThem(t *testing.T) {
	const runs = `{"runs":[{"id":"a","steps":[{"calls":[{"fn":"x"},{"fn":"y"}]},{"text":"hi"}]},` +
		`{"id":"b","steps":[{"calls":[{"fn":"z"}]}]}]}`
	for _, each := range []string{"runs.steps.calls", "runs[].steps[].calls[]"} {
		mapping := map[string]string{"each": each, "tool": "fn", "session": "../../id"}
		readertest.Read(t, Mapped.Read, runs, mapping).Want(t, "1 x\n1 y\n2 z", 0)
	}
	readertest.Read(t, Mapped.Read, runs, map[string]string{"each": "walks.steps", "tool": "fn"}).Want(t, "", 1)
}
