package woulddeny_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

const module = "github.com/woulddeny/woulddeny/"

// layers is the import order: a folder imports only itself and those before it.
var layers = []string{
	"internal", "toolcall", "data", "thresholds", "policy", "capture", "evaluate", "replay", "contract",
	"enforce", "draft", "server", "cmd",
}

// layerOf is the index in layers of a path within the module, or -1.
func layerOf(path string) int {
	folder, _, _ := strings.Cut(path, "/")
	return slices.Index(layers, folder)
}

// sourceFiles lists the module's Go files. It leaves out tests, which may use a later stage to set their scene.
func sourceFiles(t *testing.T) []string {
	var files []string
	testkit.OK(t, fs.WalkDir(os.DirFS("."), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		name := entry.Name()
		if entry.IsDir() && (strings.HasPrefix(name, ".") || name == "testdata" || name == "node_modules") {
			return fs.SkipDir
		}
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			files = append(files, path)
		}
		return nil
	}))
	return files
}

// ownImports lists the packages of this module that a file imports.
func ownImports(t *testing.T, file string) []string {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
	testkit.OK(t, err)
	var paths []string
	for _, spec := range parsed.Imports {
		imported, err := strconv.Unquote(spec.Path.Value)
		testkit.OK(t, err)
		if path, ok := strings.CutPrefix(imported, module); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestImportsFollowTheLayers(t *testing.T) {
	checked := 0
	for _, file := range sourceFiles(t) {
		layer := layerOf(file)
		if layer < 0 {
			t.Errorf("%s is in no layer; move it into a stage, or add its folder to layers", file)
			continue
		}
		for _, imported := range ownImports(t, file) {
			checked++
			if layerOf(imported) > layer {
				t.Errorf("%s imports %s, which comes after it", file, imported)
			}
		}
	}
	if checked == 0 {
		t.Errorf("no file imports a package of %s", module)
	}
}
