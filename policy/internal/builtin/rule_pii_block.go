package builtin

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/mask/detect"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
)

const (
	piiCode      = "PII_DETECTED:"
	validateEdit = "validate"
)

var piiBlockType = &ruleType{
	name: "pii_block", risk: 90, parse: parsePIIBlock,
	keys: append([]key{
		{name: "categories", schema: texts()},
		{name: "validate", schema: ofType("boolean")},
	}, scanningKeys...),
}

// piiBlock denies calls whose arguments hold personal data.
type piiBlock struct {
	Categories []detect.Category
	// Validate applies checksums and range rules to each match. It goes beyond AG2.
	Validate bool `json:",omitempty"`
	scanning
}

func parsePIIBlock(p *Policy, fields yamlfile.Map) options {
	return &piiBlock{
		Categories: p.categories(fields.Get("categories")),
		Validate:   fields.Get("validate").Bool(false),
		scanning:   parseScanning(fields),
	}
}

func (b *piiBlock) bind(r *reader) check {
	var probes []probe
	for _, c := range b.Categories {
		p := probe{pattern: c.Pattern, code: piiCode + c.Name, class: c.Name}
		if b.Validate {
			p.pattern, p.valid = detect.Widened(c), detect.Validators[c.Name]
		}
		probes = append(probes, p)
	}
	return b.bindProbes(r, probes, everyCode)
}

func (b *piiBlock) phrases() []string {
	all := categoryNames(b.Categories)
	if b.Validate {
		all = append(all, "validate")
	}
	return append(all, b.scanning.phrases()...)
}

func (b *piiBlock) warnings(p *Policy) []string {
	ownPhone := slices.Contains(p.ownDetectors, "pii") && slices.Contains(categoryNames(b.Categories), "phone")
	if !b.Validate || !ownPhone || p.liveDigest != "" {
		return nil
	}
	return []string{"validate keeps only North American numbers among the matches of phone; " +
		"give a pattern for other numbers another name"}
}

func (b *piiBlock) ag2Arguments() []string {
	return []string{keyword("categories", categoryNames(b.Categories))}
}

func (b *piiBlock) beyondAG2(p *Policy) []string {
	features := b.scanning.beyondAG2(p)
	if b.Validate {
		features = append(features, "validate")
	}
	return append(features, p.categoriesBeyondAG2(b.Categories)...)
}

func (b *piiBlock) propose(d denial) []engine.Edit {
	edits := b.scanning.propose(d)
	hasValidator := func(code string) bool { return detect.Validators[strings.TrimPrefix(code, piiCode)] != nil }
	if !b.Validate && slices.ContainsFunc(d.match.ReasonCodes, hasValidator) {
		edits = append(edits, engine.Edit{
			Kind: validateEdit, Phrase: "validate the matches of {rule}", BeyondAG2: true, Validates: true,
		})
	}
	return edits
}

func (b *piiBlock) apply(e engine.Edit, fields *yaml.Node) (emptied bool) {
	if e.Kind != validateEdit {
		return b.scanning.apply(e, fields)
	}
	setLiteral(fields, "validate", "true")
	return false
}
