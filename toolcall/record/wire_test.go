package record

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
)

func FuzzDecode(f *testing.F) {
	call := toolcall.Call{Tool: "t", Session: "s", Arguments: `{"a":1}`, CostUSD: new(0.5), Handoff: new(true)}
	f.Add(named("f", call)[0].Append(nil))
	f.Fuzz(func(t *testing.T, batch []byte) {
		records, err := Decode(batch)
		if err != nil {
			return
		}
		once := encode(records)
		back, err := Decode(once)
		if err != nil || !bytes.Equal(encode(back), once) {
			t.Errorf("%+v does not read back: %v", records, err)
		}
	})
}

func TestCwdAndSampledCrossTheWire(t *testing.T) {
	sent := named("f",
		toolcall.Call{Tool: "a", Cwd: "/srv", Sampled: true, TaskSuccess: new(false)},
		toolcall.Call{Tool: "b"})
	got, err := Decode(encode(sent))
	if err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func encode(records []Record) (batch []byte) {
	for i := range records {
		batch = records[i].Append(batch)
	}
	return batch
}

func BenchmarkDecode(b *testing.B) {
	call := toolcall.Call{ID: "c1", Tool: "search", Session: "s", Arguments: `{"query":"flights to Oslo","limit":5}`}
	line, _ := call.MarshalJSON()
	batch := named("f", call)[0].Append(nil)
	b.Run("batch", func(b *testing.B) {
		for b.Loop() {
			_, _ = Decode(batch)
		}
	})
	b.Run("json", func(b *testing.B) {
		for b.Loop() {
			_ = new(toolcall.Call).UnmarshalJSON(line)
		}
	})
}
