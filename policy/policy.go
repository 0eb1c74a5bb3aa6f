// Package policy loads a policy and decides calls with it.
//
// An [Enforcer] decides calls one at a time in one mode, as a deployed middleware does. A [Replayer] decides batches
// of recorded calls with several policies, in MONITOR and in ENFORCE, and keeps their state in [Sessions].
// A [StateDir] lets the enforcers of several processes share their state.
// A [Policy] can also lint, test, explain and export itself.
//
// A policy file is data: loading or applying one starts no program, reads no other file and uses no network.
// The one exception must be asked for, with [engine.Settings.MayRunHooks].
// Whatever this module masks for display afterwards is also masked by that policy's own detectors.
package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/mask/detect"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/builtin"
	"github.com/woulddeny/woulddeny/policy/internal/external"
	"github.com/woulddeny/woulddeny/policy/internal/recorded"
	"github.com/woulddeny/woulddeny/policy/internal/rego"
)

// Policy is a loaded policy. It is safe to share.
type Policy struct{ *loaded }

// loaded stands behind a pointer so that a Policy stays comparable.
type loaded struct {
	engine   engine.Engine
	sources  []engine.Source
	settings engine.Settings
}

// An Option says how a policy's files are to be read.
type Option func(*engine.Settings)

// WithSettings gives what an engine knows beside its policy's files. Home is the user's own if it is empty.
func WithSettings(settings engine.Settings) Option {
	return func(s *engine.Settings) { *s = settings }
}

// Load reads a policy in any of the languages: a file, a folder, or several of them with commas between.
// A mistake is reported with file, line and fix.
func Load(path string, options ...Option) (*Policy, error) {
	loading.Add(1)
	defer loading.Add(-1)
	var settings engine.Settings
	for _, option := range options {
		option(&settings)
	}
	settings.RunHooks = settings.MayRunHooks
	if settings.Home == "" {
		settings.Home, _ = os.UserHomeDir() // without one, a call that depends on it is UNKNOWN
	} else if settings.Home = expandHome(settings.Home); !filepath.IsAbs(settings.Home) {
		return nil, fmt.Errorf("the home folder %q must be an absolute path, as in /home/mei", settings.Home)
	}
	if settings.Home != "" {
		settings.Home = filepath.Clean(settings.Home)
	}
	sources, err := readSources(path)
	if err != nil {
		return nil, err
	}
	if rego.Recognises(sources) {
		settings.DigestsAllRules = true
		if LanguageOfFile(settings.Adapter) == regoName {
			adapter, err := readSource(settings.Adapter, settings.Adapter)
			if err != nil {
				return nil, err
			}
			sources = append(sources, adapter)
		}
	}
	p, err := Restore(settings, sources...)
	if err != nil {
		return nil, errors.New(mask.Secrets(err.Error())) // a rule that it quotes may hold a password
	}
	return p, nil
}

var loading atomic.Int32

// IsLoading reports whether [Load] is at work, which nothing can interrupt.
func IsLoading() bool { return loading.Load() > 0 }

// Parse reads the text of a policy. The name appears in errors.
func Parse(name, text string) (*Policy, error) {
	return Restore(engine.Settings{}, engine.Source{File: name, Text: text})
}

// Restore gives a policy again, on any machine, from its [Policy.Settings] and [Policy.Sources].
func Restore(settings engine.Settings, sources ...engine.Source) (*Policy, error) {
	if len(sources) == 0 {
		return nil, errors.New("a policy needs at least one file")
	}
	// A file of woulddeny's own rules may have any name, and no other language's file passes for one.
	own, notOwn := builtin.Parse(sources)
	if notOwn == nil {
		p := &Policy{loaded: &loaded{engine: own, sources: slices.Clone(sources)}}
		mask.Know(p.Detectors())
		return p, nil
	}
	if err := refuseMixed(sources); err != nil {
		return nil, err
	}
	at := slices.IndexFunc(languages, func(l language) bool { return l.recognises(sources) })
	if at < 0 || at == len(languages)-1 {
		return parseMisnamed(settings, sources, notOwn)
	}
	parsed, err := languages[at].parse(sources, settings)
	if err != nil {
		return nil, err
	}
	return &Policy{loaded: &loaded{engine: parsed, sources: slices.Clone(sources), settings: settings}}, nil
}

// parseMisnamed goes by the text of a file that no language recognises. The reason is why it is not woulddeny's own.
func parseMisnamed(settings engine.Settings, sources []engine.Source, reason error) (*Policy, error) {
	source := sources[0]
	c, known := conventionOfText(source.Text)
	if len(sources) > 1 || !known || LanguageOfFile(source.File) != "" {
		return nil, reason
	}
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(source.File))) {
		return nil, fmt.Errorf("%w\nThe file looks like a %s policy; if it is one, end its name in %s",
			reason, c.language, c.extension)
	}
	source.File += c.extension
	return Restore(settings, source)
}

// AllowAll is the policy without rules.
func AllowAll() *Policy {
	p, _ := Parse("allow-all", "rules: []") // valid
	return p
}

// External is the policy that a shell command applies; docs/languages/README.md has the protocol.
// The command must answer each batch of calls within timeout.
// Take it from whoever runs the program, never from a file that others can change.
func External(command string, timeout time.Duration) *Policy {
	return &Policy{loaded: &loaded{engine: external.New(command, timeout)}}
}

// Recorded is the policy that repeats each call's live decision, and allows a call that has none.
func Recorded() *Policy { return &Policy{loaded: &loaded{engine: recorded.Engine{}}} }

// Name is the policy's own name, or else its file's.
func (p *Policy) Name() string { return p.engine.Name() }

// Digest follows the policy's meaning, not its layout.
func (p *Policy) Digest() string { return p.engine.Digest() }

// LiveDigest is what the enforcer that the policy was exported from calls it. Other policies have none.
func (p *Policy) LiveDigest() string {
	if exporter, ok := p.engine.(engine.Exporter); ok {
		return exporter.ExportedAs()
	}
	return ""
}

// Sources are the files that the policy was read from. [External] and [Recorded] have none.
func (p *Policy) Sources() []engine.Source { return slices.Clone(p.sources) }

// Settings are those that the policy was read with. A policy of woulddeny's own rules has none.
func (p *Policy) Settings() engine.Settings { return p.settings }

// Needs says what the policy reads of the traffic.
func (p *Policy) Needs() engine.Needs { return p.engine.Needs() }

// Terms are the policy's price and the reach of its budget. An external one states them as it decides.
func (p *Policy) Terms() engine.Terms { return p.engine.Terms() }

// Rules lists the rules in their order. It is empty for a policy whose rules cannot be seen.
func (p *Policy) Rules() []engine.Rule {
	if lister, ok := p.engine.(engine.Lister); ok {
		return lister.Rules()
	}
	return nil
}

// Detectors are the policy's patterns for personal data and secrets.
func (p *Policy) Detectors() detect.Tables {
	if detecting, ok := p.engine.(engine.Detecting); ok {
		return detecting.DetectorTables()
	}
	return detect.Tables{}
}
