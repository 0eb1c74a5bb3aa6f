package policy

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// A convention is how a language's files are named and laid out.
type convention struct {
	language string
	// extension belongs to this language alone. Claude Code's .json does not, so it has none.
	extension string
	// sign is a pattern that the text of nearly every such file matches.
	sign string
	// rules and data are the patterns of the files that count in a folder, but for those that are ignored.
	rules, data, ignored []string
	// literal says that the engine takes the folder as it is: hidden files count, and links are not followed.
	literal bool
}

const regoName = "Rego"

var regoFiles = convention{
	language: regoName, extension: ".rego", sign: `(?m)^package\s+[\w.]+`,
	rules: []string{"*.rego"}, data: []string{"data.json", "data.yaml", "data.yml"}, ignored: []string{"*_test.rego"},
}

var conventions = []convention{
	{
		language: "Claude Code",
		rules: []string{
			"settings.json", "settings.local.json", "managed-settings.json", "managed-settings.d/*.json",
		},
	},
	{
		language: "Codex", extension: ".rules", sign: `(?m)^prefix_rule\s*\(`,
		rules: []string{"*.rules", "rules/*.rules"},
	},
	{
		language: "Gemini CLI", extension: ".toml", sign: `(?m)^\s*\[\[\s*rule\s*\]\]`,
		rules: []string{"*.toml", "policies/*.toml"}, ignored: []string{"config.toml"}, // that one is Codex's
		literal: true,
	},
	regoFiles,
	{
		language: "Cedar", extension: ".cedar", sign: `(?m)^\s*(permit|forbid)\s*\(`,
		rules: []string{"*.cedar"}, data: []string{"*entities.json", "*request.yaml"},
	},
}

// isUnfollowedLink reports whether a file that was found in a folder is a link that its engine passes over.
func isUnfollowedLink(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && info.Mode()&fs.ModeSymlink != 0 && slices.ContainsFunc(conventions, func(c convention) bool {
		return c.literal && c.extension == filepath.Ext(file)
	})
}

// LanguageOfFile names the language that a file's extension belongs to, or is empty.
func LanguageOfFile(file string) string {
	for _, c := range conventions {
		if c.extension != "" && strings.EqualFold(filepath.Ext(file), c.extension) {
			return c.language
		}
	}
	return ""
}

// refuseMixed stops files of two languages from being taken for one policy.
func refuseMixed(sources []engine.Source) error {
	var first engine.Source
	for _, source := range sources {
		language := LanguageOfFile(source.File)
		switch {
		case language == "":
		case first.File == "":
			first = source
		case language != LanguageOfFile(first.File):
			return fmt.Errorf("%s is for %s and %s is for %s, but a policy has one language; "+
				"to judge both, give each its own --candidate",
				first.File, LanguageOfFile(first.File), source.File, language)
		}
	}
	return nil
}

// conventionOfText tells the language of a file whose name does not, such as a pipe or a backup.
func conventionOfText(text string) (convention, bool) {
	for _, c := range conventions {
		if c.sign != "" && regexp.MustCompile(c.sign).MatchString(text) {
			return c, true
		}
	}
	return convention{}, false
}
