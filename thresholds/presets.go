package thresholds

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/textfile"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

//go:embed presets/*.yaml
var presetFiles embed.FS

// Presets are the thresholds that need no file.
var Presets = []string{"staging", "coding", "protect", "canary", "enforce", "production", "rollback", "mirror"}

// None stands for no preset, in a file that is to have only its own checks.
const None = "none"

// Defaults is what a command judges by where the user says nothing.
type Defaults struct {
	// Preset applies without a file, and is what a file changes unless it names another.
	Preset string
	// Asks says that a candidate can answer ASK, so that presets also limit the rise in prompts.
	Asks bool
}

// Load reads a thresholds file or, where no file has that name, a preset. The empty name is the default preset.
func Load(name string, defaults Defaults) (*Thresholds, error) {
	if name == "" {
		return preset(defaults.Preset, defaults)
	}
	text, err := textfile.Read(name, textfile.Limit)
	switch {
	case err == nil:
		return ParseOver(name, text, defaults)
	case slices.Contains(Presets, strings.ToLower(name)):
		return preset(strings.ToLower(name), defaults)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: no such thresholds file; the presets are %s", name, strings.Join(Presets, ", "))
	}
	return nil, err
}

// promptLimits has each preset's max for ask_rate_delta. It is not in the presets' files, since a policy that never
// asks would need more traffic to pass a check that it cannot fail.
var promptLimits = map[string]float64{"staging": 0.05, "protect": 0.05, "canary": 0.03, "production": 0.02}

// ifRecorded has the metrics that a preset checks only where the traffic has them.
var ifRecorded = map[string][]string{
	"staging":    {"latency_p95_delta_ms", metricname.CostDelta, metricname.TimeDelta},
	"protect":    {"latency_p95_delta_ms", metricname.CostDelta, metricname.TimeDelta},
	"coding":     {metricname.CostDelta, metricname.TimeDelta},
	"canary":     {metricname.CostDelta, metricname.TimeDelta},
	"production": {metricname.CostDelta, metricname.TimeDelta},
	"mirror":     {metricname.Continuity, metricname.UnknownHandle},
}

func preset(name string, defaults Defaults) (*Thresholds, error) {
	title := name + " preset"
	if name == "enforce" { // the stage's name for it
		name = "production"
	}
	text, err := presetFiles.ReadFile(path.Join("presets", name+".yaml"))
	if err != nil {
		return nil, err
	}
	t, err := Parse(title, string(text))
	if err != nil {
		return nil, err
	}
	t.Extends = ""
	for i, check := range t.Checks {
		t.Checks[i].IfRecorded = slices.Contains(ifRecorded[name], check.Metric)
	}
	if limit, limited := promptLimits[name]; limited && defaults.Asks {
		t.Checks = append(t.Checks, Check{Metric: metricname.AskDelta, Max: &limit})
	}
	return t, nil
}
