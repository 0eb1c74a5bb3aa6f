package mask

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/woulddeny/woulddeny/internal/mask/detect"
	"github.com/woulddeny/woulddeny/internal/python/pyre"
)

// own has the detectors of every policy that this process has loaded. It belongs to the process, not to a Masker, so
// that no page or log can be given a Masker that knows less than the report does. It only grows.
var own struct {
	adding   sync.Mutex
	patterns atomic.Pointer[[]*pyre.Pattern]
}

// Know makes every Masker hide what the tables' patterns for personal data and secrets find. Loading a policy calls it.
func Know(tables detect.Tables) {
	own.adding.Lock()
	defer own.adding.Unlock()
	patterns, builtin := slices.Clone(ownPatterns()), patternsOf(detect.Builtin())
	for _, p := range patternsOf(tables) {
		same := func(other *pyre.Pattern) bool { return other.String() == p.String() }
		if !slices.ContainsFunc(builtin, same) && !slices.ContainsFunc(patterns, same) {
			patterns = append(patterns, p)
		}
	}
	own.patterns.Store(&patterns)
}

func patternsOf(tables detect.Tables) []*pyre.Pattern {
	patterns := slices.Clone(tables.Secrets)
	for _, category := range tables.PII {
		patterns = append(patterns, category.Pattern)
	}
	return patterns
}

func ownPatterns() []*pyre.Pattern {
	if patterns := own.patterns.Load(); patterns != nil {
		return *patterns
	}
	return nil
}

// detected finds what the policies' own detectors match. If one gives up, that is the whole text.
func detected(text string) (found []span) {
	for _, p := range ownPatterns() {
		matches, err := p.Find(text, -1)
		if err != nil {
			return []span{{0, len(text)}}
		}
		for _, match := range matches {
			found = append(found, span{match.Start, match.End})
		}
	}
	return found
}
