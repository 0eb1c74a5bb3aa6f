package rules

import (
	"github.com/woulddeny/woulddeny/internal/detect"
	"github.com/woulddeny/woulddeny/internal/yamlfile"
)

// PIIBlock denies calls whose arguments hold personal data.
type PIIBlock struct {
	Categories []detect.Category
}

func parsePIIBlock(p *Policy, fields yamlfile.Map) Options {
	return &PIIBlock{Categories: p.categories(fields.Get("categories"))}
}

func (b *PIIBlock) bind(e *Engine) judge {
	var probes []probe
	for _, c := range b.Categories {
		probes = append(probes, probe{pattern: c.Pattern, code: "PII_DETECTED:" + c.Name, class: c.Name})
	}
	return bindProbes(e, probes, false)
}
