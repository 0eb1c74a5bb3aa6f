package builtin

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// A redactor takes some probes' matches out of a result.
type redactor []outputProbe

// toRedact follows AG2: one action for all personal data that was found, and one for all secrets.
func (s *outputScanner) toRedact(hits []outputProbe) redactor {
	var remove redactor
	for _, p := range s.probes {
		asksForIt := func(hit outputProbe) bool { return hit.secret == p.secret && hit.action != flagOnly }
		same := func(other outputProbe) bool { return other.index == p.index }
		wanted := slices.ContainsFunc(hits, asksForIt) && (p.secret || slices.ContainsFunc(hits, same))
		if wanted && !slices.ContainsFunc(remove, same) {
			remove = append(remove, p)
		}
	}
	return remove
}

func (r redactor) apply(text string) (string, error) {
	for _, p := range r {
		redacted, err := p.pattern.Replace(text, "[REDACTED:"+p.class+"]")
		if err != nil {
			return "", err
		}
		text = redacted
	}
	return text, nil
}

// leavesSome reports whether a match outlives the redaction of the current result. Both modes ask.
func (s *outputScanner) leavesSome(remove redactor) bool {
	if s.triedOn != s.reader.resultsRead {
		s.triedOn, s.leftSome = s.reader.resultsRead, s.tryRedaction(remove) != nil
	}
	return s.leftSome
}

// tryRedaction fails for a match that spans two strings, or that an escape hides from the redaction.
func (s *outputScanner) tryRedaction(remove redactor) error {
	// The sieve is far quicker than the patterns, and most strings have no match.
	mayMatch := func(text string) redactor {
		marks := s.reader.sieve.Scan(text, nil)
		return slices.DeleteFunc(slices.Clone(remove), func(p outputProbe) bool { return !marks.Has(p.index) })
	}
	redact := engine.Redaction(func(text string) (string, error) {
		if len(mayMatch(text)) == 0 {
			return text, nil
		}
		return remove.apply(text)
	})
	parts, err := redactedStrings(string(s.reader.call.Result), redact, remove)
	if err != nil {
		return err
	}
	joined := strings.Join(parts, "\n")
	for _, p := range mayMatch(joined) {
		if found, err := p.pattern.Search(joined); found || err != nil {
			return engine.ErrIncomplete
		}
	}
	return nil
}

// redactedStrings redacts a result as the proxy does or, for a policy's own detectors, string by string as AG2 does.
func redactedStrings(result string, redact engine.Redaction, remove redactor) (parts []string, err error) {
	if slices.ContainsFunc(remove, func(p outputProbe) bool { return p.thorough }) {
		if result, err = redact.JSON(result); err != nil {
			return nil, err
		}
		return resultStrings(jsontree.Parse(result)), nil
	}
	parts = resultStrings(jsontree.Parse(result))
	for i := range parts {
		if parts[i], err = redact(parts[i]); err != nil {
			return nil, err
		}
	}
	return parts, nil
}
