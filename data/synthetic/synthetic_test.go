package synthetic

import (
	"bytes"
	"testing"

	"github.com/woulddeny/woulddeny/data"
)

func TestTheCommittedSampleIsWhatTheGeneratorMakes(t *testing.T) {
	traffic, labels := Sample()
	for name, want := range map[string][]byte{"traffic.jsonl": traffic, "labels.csv": labels} {
		if got, _ := data.Sample.ReadFile(name); !bytes.Equal(got, want) {
			t.Errorf("data/%s is out of date; run go generate ./data", name)
		}
	}
}
