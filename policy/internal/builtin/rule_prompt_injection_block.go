package builtin

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/mask/detect"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
)

const (
	injectionCode = "PROMPT_INJECTION:"
	thresholdEdit = "raise_threshold"
	// defaultThreshold is AG2's.
	defaultThreshold = 0.7
)

var injectionBlockType = &ruleType{
	name: "prompt_injection_block", risk: 95, parse: parseInjectionBlock,
	keys: append([]key{
		{name: "techniques", schema: texts()},
		{name: "confidence_threshold", schema: amount()},
	}, scanningKeys...),
}

// injectionBlock denies calls whose arguments try to instruct a model.
type injectionBlock struct {
	// Patterns are those that run, the one to report first.
	Patterns []detect.Injection
	scanning

	techniques []string
	threshold  float64
}

func parseInjectionBlock(p *Policy, fields yamlfile.Map) options {
	p.uses("injection")
	b := &injectionBlock{
		scanning:   parseScanning(fields),
		techniques: p.detectors.Techniques(),
		threshold:  parseConfidence(fields.Get("confidence_threshold"), defaultThreshold),
	}
	if n := fields.Get("techniques"); !n.Absent() {
		b.techniques = chooseSome(n, "technique", b.techniques)
	}
	for _, technique := range b.techniques {
		for _, pattern := range p.detectors.Injection {
			if pattern.Technique == technique && pattern.Confidence >= b.threshold {
				b.Patterns = append(b.Patterns, pattern)
			}
		}
	}
	slices.SortStableFunc(b.Patterns, func(x, y detect.Injection) int {
		return cmp.Compare(y.Confidence, x.Confidence)
	})
	return b
}

func codeOf(pattern detect.Injection) string {
	return injectionCode + pattern.Technique + "/" + pattern.Name
}

func (b *injectionBlock) bind(r *reader) check {
	var probes []probe
	for _, p := range b.Patterns {
		probes = append(probes, probe{pattern: p.Pattern, code: codeOf(p), class: "prompt_injection"})
	}
	return b.bindProbes(r, probes, firstCode)
}

func (b *injectionBlock) phrases() []string {
	return slices.Concat(b.techniques, []string{fmt.Sprintf("threshold %v", b.threshold)}, b.scanning.phrases())
}

func (b *injectionBlock) problems() []string {
	if len(b.Patterns) > 0 {
		return nil
	}
	return []string{"no pattern reaches its confidence_threshold, so it denies nothing"}
}

func (b *injectionBlock) ag2Arguments() []string {
	return []string{keyword("techniques", b.techniques), keyword("confidence_threshold", b.threshold)}
}

func (b *injectionBlock) propose(d denial) []engine.Edit {
	const (
		smallestStep = 0.01
		caveat       = "it turns off every pattern of lower confidence, for all tools"
	)
	var edits []engine.Edit
	for _, pattern := range b.Patterns {
		above := pattern.Confidence + smallestStep
		if above <= 1 && slices.Contains(d.match.ReasonCodes, codeOf(pattern)) {
			edits = raise(thresholdEdit, b.threshold, above, caveat)
		}
	}
	return append(edits, b.scanning.propose(d)...)
}

func (b *injectionBlock) apply(e engine.Edit, fields *yaml.Node) (emptied bool) {
	if e.Kind != thresholdEdit {
		return b.scanning.apply(e, fields)
	}
	setNumber(fields, "confidence_threshold", e.To)
	return false
}
