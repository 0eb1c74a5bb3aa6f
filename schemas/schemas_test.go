package schemas

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/render"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/replay"
)

var update = flag.Bool("update", false, "rewrite the published schemas")

func inRepository(path string) string { return filepath.Join(testkit.Root(), path) }

func contentOf(t *testing.T, path string) string {
	text, err := os.ReadFile(inRepository(path))
	testkit.OK(t, err)
	return string(text)
}

func TestPublishedSchemasFitTheCode(t *testing.T) {
	files, err := All()
	testkit.OK(t, err)
	for name, text := range files {
		if *update {
			testkit.OK(t, os.WriteFile(inRepository("schemas/"+name), text, 0o644))
		}
		if contentOf(t, "schemas/"+name) != string(text) {
			t.Errorf("%s is out of date; run go test ./schemas -update", name)
		}
	}
}

// validate holds YAML or JSON against a format's published schema.
func validate(t *testing.T, format, text string) error {
	var s schema
	testkit.OK(t, json.Unmarshal([]byte(contentOf(t, "schemas/"+format+".schema.json")), &s))
	resolved, err := s.Resolve(nil)
	testkit.OK(t, err)
	file, err := yamlfile.Parse(format, text)
	testkit.OK(t, err)
	var value any
	testkit.OK(t, json.Unmarshal([]byte(file.Root.JSON()), &value))
	return resolved.Validate(value)
}

func reportOnTheSample(t *testing.T) string {
	data := t.TempDir()
	_, err := replay.Check(t.Context(), replay.Options{
		DataDir:    data,
		Traffic:    []string{inRepository("data/traffic.jsonl")},
		Candidates: []string{inRepository("data/draft.yaml")},
	})
	testkit.OK(t, err)
	folder, err := evaluate.OpenExisting(t.Context(), data, "test")
	testkit.OK(t, err)
	defer folder.Close()
	result, err := folder.Result(t.Context(), "", false)
	testkit.OK(t, err)
	var report strings.Builder
	testkit.OK(t, render.Write(&report, result, "json", render.Options{}))
	return report.String()
}

func TestSchemasTellGoodFilesFromBad(t *testing.T) {
	report := reportOnTheSample(t)
	call, _, _ := strings.Cut(contentOf(t, "data/traffic.jsonl"), "\n")
	for _, c := range []struct{ format, good, bad string }{
		{"policy", contentOf(t, "data/draft.yaml"), "rules: [{type: cost_limit}]"},
		{"thresholds", contentOf(t, "thresholds/presets/production.yaml"), "checks: [{metric: nope}]"},
		{"call", call, `{"id": "1"}`},
		{"report", report, strings.Replace(report, `"verdict": "`, `"verdict": "x`, 1)},
	} {
		if err := validate(t, c.format, c.good); err != nil {
			t.Errorf("%s: a good file gives %v", c.format, err)
		}
		if validate(t, c.format, c.bad) == nil {
			t.Errorf("%s: a bad file passes", c.format)
		}
	}
}
