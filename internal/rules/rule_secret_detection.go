package rules

import (
	"github.com/woulddeny/woulddeny/internal/pyre"
	"github.com/woulddeny/woulddeny/internal/yamlfile"
)

// SecretDetection denies calls whose arguments hold a credential.
type SecretDetection struct {
	Patterns []*pyre.Pattern
}

func parseSecretDetection(p *Policy, fields yamlfile.Map) Options {
	p.uses("secrets")
	return &SecretDetection{Patterns: p.Detectors.Secrets}
}

func (s *SecretDetection) bind(e *Engine) judge {
	var probes []probe
	for _, pattern := range s.Patterns {
		probes = append(probes, probe{pattern: pattern, code: "SECRET_DETECTED", class: "secret"})
	}
	return bindProbes(e, probes, true)
}
