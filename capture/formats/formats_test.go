package formats

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func detectAndRead(in *reader.Input, out *reader.Sink) error { return Read("", in, out) }

// A format that stands too high in the table, or recognises too much, takes another one's samples.
func TestEachSampleIsToldFromAllOtherFormats(t *testing.T) {
	tested := []string{"json", "parquet"} // package tables makes its own input for these
	for _, sample := range readertest.Samples(t, "*/testdata/*") {
		want := filepath.Base(filepath.Dir(sample.Path))
		tested = append(tested, want)
		if got := readertest.Read(t, detectAndRead, sample.Text, nil).Source.Format; got != want {
			t.Errorf("%s is read as %q", sample.Path, got)
		}
	}
	for _, name := range Names() {
		if !slices.Contains(tested, name) {
			t.Errorf("%s has no sample", name)
		}
	}
}

func TestEachNameAndAliasMeansItsFormat(t *testing.T) {
	for _, format := range all {
		for _, spelling := range append([]string{format.Name}, format.Aliases...) {
			if name, err := Check(strings.ToUpper(spelling), nil); name != format.Name || err != nil {
				t.Errorf("%s means %q, %v", spelling, name, err)
			}
		}
	}
}

func TestAFileInNoFormatIsDescribed(t *testing.T) {
	for text, want := range map[string]string{
		`{"steps":[]}`:         "JSON with the keys steps",
		`[{"steps":[]}]`:       "JSON with the keys steps",
		"a,b\n1,2\n":           "a table of 2 columns",
		"PK\x03\x04":           "a zip archive",
		"\x01\x00\x02\x03\x04": "binary data",
		"Dear reader":          "plain text",
	} {
		if err := readertest.Read(t, detectAndRead, text, nil).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

func TestASummarySaysHowToRecordWhatIsMissing(t *testing.T) {
	found := readertest.Read(t, detectAndRead, `{"decision_id":"1","tool_name":"a","action":"ALLOW"}`, nil)
	want := []string{
		"TealTiger decisions and receipts, 1 call in 1 session",
		"1 call without arguments: TealTiger keeps none; add woulddeny's Recorder middleware",
		"1 call without session: TealTiger keeps none; add woulddeny's Recorder middleware",
		`1 call without time: add "time" to the records if a rule or filter needs it`,
	}
	if got := Summary(found.Source); !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func FuzzAnything(f *testing.F) {
	for _, sample := range readertest.Samples(f, "*/testdata/*") {
		f.Add(sample.Text)
	}
	f.Fuzz(func(t *testing.T, text string) { readertest.Read(t, detectAndRead, text, nil).WantValid(t) })
}
