package store

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestAMistypedStatementPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("an unknown name gave a statement")
		}
	}()
	sql("count_selcted")
}

func TestTheCodeAndTheSQLFilesNameTheSameStatements(t *testing.T) {
	used := map[string]bool{}
	paths, err := filepath.Glob("*.go")
	testkit.OK(t, err)
	for _, path := range paths {
		if path == "schema_test.go" {
			continue
		}
		source, err := os.ReadFile(path)
		testkit.OK(t, err)
		for _, match := range regexp.MustCompile(`\bsql\("(\w+)"\)`).FindAllStringSubmatch(string(source), -1) {
			used[match[1]] = true
			if statements()[match[1]] == "" {
				t.Errorf("%s uses %s, which no file in sql/ has", path, match[1])
			}
		}
	}
	for name := range statements() {
		if !used[name] {
			t.Errorf("nothing uses the statement %s", name)
		}
	}
}
