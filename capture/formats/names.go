package formats

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/capture/formats/tables"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/text/hint"
)

// Names lists the names of the formats.
func Names() []string {
	names := make([]string, len(all))
	for i, format := range all {
		names[i] = format.Name
	}
	return names
}

func named(name string) (reader.Format, bool) {
	at := slices.IndexFunc(all, func(format reader.Format) bool { return format.Name == name })
	if at < 0 {
		return reader.Format{}, false
	}
	return all[at], true
}

// Check finds mistakes in --from and --map. It returns the format's own name, which is empty if from is.
func Check(from string, mapping map[string]string) (name string, err error) {
	if from != "" {
		name, err = hint.OneOf("format", withoutAlias(from), Names()...)
		if err != nil {
			return "", fmt.Errorf("--from: %w", err)
		}
	}
	return name, tables.CheckMap(mapping)
}

func withoutAlias(from string) string {
	for _, format := range all {
		if slices.Contains(format.Aliases, strings.ToLower(from)) {
			return format.Name
		}
	}
	return from
}
