package builtin

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/python/pyre"
	"github.com/woulddeny/woulddeny/internal/python/pytext"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// exportedStyle is a policy with thirty patterns that lean on look-around and \b, as exported ones do.
func exportedStyle() string {
	policy := "rules: [{type: prompt_injection_block}]\ndetectors:\n  injection:\n"
	for i, verb := range strings.Fields("skip erase reveal unlock escalate impersonate") {
		for j, shape := range []string{
			`(?i)\b%s\b.{0,30}\b(?:checks?|audit|policy)\b`,
			`(?i)(?<![\w-])%s\s+(?=all\b|every\b)\w+\s+(?:guard|limit)s?\b`,
			`<%s(?:\s[^>]*)?>\s*(?=[^<]{0,80}(?i:\b(?:now|must)\b))`,
			`(?i)\b(?:please|kindly)\s+%s\b(?!\s+(?:the|my)\b)`,
			`(?<![\d.])\b%s-\d{4}-\d{4}(?![\d.])`,
		} {
			policy += fmt.Sprintf("    - {technique: t%d, name: p%d, confidence: 0.8, pattern: '%s'}\n",
				i, j, fmt.Sprintf(shape, verb))
		}
	}
	return policy
}

// patternsOf lists the patterns that a policy searches for.
func patternsOf(p *Policy) []*pyre.Pattern { return p.start(new(engine.Workspace)).reader.patterns }

// Policies that share a reader, its sieve and its memory of matches must each decide as a bare search would.
func TestSharedScanningAgreesWithPlainSearch(t *testing.T) {
	var (
		workspace engine.Workspace
		deciders  []engine.Decider
		patterns  [][]*pyre.Pattern
	)
	for _, text := range []string{
		"rules: [{type: pii_block}]",
		"rules: [{type: secret_detection}, {type: prompt_injection_block}, {type: pii_block, categories: [phone]}]",
		exportedStyle(),
	} {
		p := load(t, text)
		deciders = append(deciders, p.Start(&workspace))
		patterns = append(patterns, patternsOf(p))
	}
	word := rapid.SampledFrom(strings.Split("skip |ſkip |checks|all |guards|please |the |<erase>|now |ignore |"+
		"previous |rules|123|-|45|6789|212|555|0100|\n|台|٩|a@|b.co|AKIA|ABCDEFGH|'| |123-45-6789", "|"))
	denials := 0
	testkit.Property(t, func(t *rapid.T) {
		for range 20 {
			text := strings.Join(rapid.SliceOfN(word, 0, 12).Draw(t, "words"), "")
			call := toolcall.Call{Tool: "t", Arguments: `{"a":` + toolcall.Text(text) + "}"}
			workspace.Put(&call)
			for i, d := range deciders {
				want := slices.ContainsFunc(patterns[i], func(pattern *pyre.Pattern) bool {
					found, _ := pattern.Search(pytext.Str(jsontree.Parse(string(call.Arguments))))
					return found
				})
				memory := new(engine.Memory)
				got, _ := d.Before(toolcall.Monitor, engine.State{Own: memory, Shared: memory})
				if got.Denied() != want {
					t.Fatalf("%s: denied is %v", call.Arguments, got.Denied())
				}
				if want {
					denials++
				}
			}
		}
	})
	if denials < 100 {
		t.Errorf("only %d inputs matched anything", denials)
	}
}

// BenchmarkDecide compares deciding the reference calls, parsing included, with a Python loop over the same patterns.
func BenchmarkDecide(b *testing.B) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		testkit.OK(b, err)
		return string(text)
	}
	var calls []toolcall.Call
	job := map[string][]string{}
	for _, file := range []string{"airline.jsonl", "functions.jsonl"} {
		for line := range strings.Lines(read(testkit.Shared(b, "reference", "traffic", file))) {
			call, err := toolcall.Parse(line)
			testkit.OK(b, err)
			calls = append(calls, call)
			job["arguments"] = append(job["arguments"], string(call.Arguments))
		}
	}
	policies := map[string]string{"bench": read(testkit.Shared(b, "bench", "policy.yaml")), "exported": exportedStyle()}
	for name, text := range policies {
		b.Run(name, func(b *testing.B) {
			p := load(b, text)
			workspace, memory := new(engine.Workspace), new(engine.Memory)
			d := p.Start(workspace)
			b.ReportAllocs()
			for n := 0; b.Loop(); n++ {
				workspace.Put(&calls[n%len(calls)])
				memory.Cost = 0
				d.Before(toolcall.Monitor, engine.State{Own: memory, Shared: memory})
			}
			job["patterns"] = nil
			for _, pattern := range patternsOf(p) {
				job["patterns"] = append(job["patterns"], pattern.String())
			}
			var python float64
			testkit.Python(b, read("testdata/baseline.py"), job, &python)
			b.ReportMetric(python, "python-ns/op")
			b.ReportMetric(python/(float64(b.Elapsed())/float64(b.N)), "times-faster")
		})
	}
}
