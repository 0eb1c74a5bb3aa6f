package policy

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// filesInFolder finds the files that an engine would read from a folder, in the order of their names.
func filesInFolder(folder string) ([]string, error) {
	found := map[string][]string{}
	for _, c := range conventions {
		files, err := c.filesIn(folder)
		if err != nil {
			return nil, err
		}
		if len(files) > 0 {
			found[c.language] = files
		}
	}
	// Only Rego is read from any depth. An agent's own folder is not searched, since it holds much else.
	if len(found) == 0 || found[regoName] != nil {
		files, err := regoTree(folder)
		if err != nil {
			return nil, err
		}
		if len(files) > 0 {
			found[regoName] = files
		}
	}
	names := slices.Sorted(maps.Keys(found))
	switch len(names) {
	case 0:
		return nil, fmt.Errorf("%s is a folder without settings.json or any .rules, .toml, .rego or .cedar file; "+
			"name the policy's file", folder)
	case 1:
		return found[names[0]], nil
	}
	return nil, fmt.Errorf("%s holds policies of both %s (%s) and %s (%s); name the files of one, with commas between",
		folder, names[0], found[names[0]][0], names[1], found[names[1]][0])
}

// filesIn gives nothing for a folder that has data but no rules.
func (c convention) filesIn(folder string) ([]string, error) {
	files, err := c.matching(folder, c.rules)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	data, err := c.matching(folder, c.data)
	return append(files, data...), err
}

// matching lists the files that fit the patterns, each of which may start with the name of one subfolder.
func (c convention) matching(folder string, patterns []string) ([]string, error) {
	var files []string
	for _, pattern := range patterns {
		subfolder, pattern := path.Split(pattern)
		within := filepath.Join(folder, subfolder)
		if info, err := os.Stat(within); err != nil || !info.IsDir() {
			continue
		}
		entries, err := os.ReadDir(within)
		if err != nil {
			return nil, err
		}
		var hidden []string
		shown := len(files)
		for _, entry := range entries {
			switch name := entry.Name(); {
			case entry.IsDir() || fits(name, c.ignored...):
			case fits(name, pattern):
				files = append(files, filepath.Join(within, name))
			case c.literal && path.Ext(name) == c.extension:
				hidden = append(hidden, filepath.Join(within, name))
			}
		}
		// Hidden files alone, such as a project's .air.toml, do not make a folder one of policies.
		if len(files) > shown || filepath.Base(within) == "policies" {
			files = append(files, hidden...)
			slices.Sort(files[shown:])
		}
	}
	return files, nil
}

// fits minds letter case, as the engines do when they read a folder. It leaves out hidden files, such as an editor's.
func fits(name string, patterns ...string) bool {
	return !strings.HasPrefix(name, ".") && slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are valid
		return matched
	})
}

// regoTree lists the modules and then the data files of a folder that is laid out as OPA's bundles are.
func regoTree(folder string) ([]string, error) {
	var modules, data []string
	err := fs.WalkDir(os.DirFS(folder), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", folder, err)
		case entry.IsDir() && file != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir():
		case isRegoModule(file):
			modules = append(modules, filepath.Join(folder, file))
		case isRegoData(file):
			data = append(data, filepath.Join(folder, file))
		}
		if len(modules) > mostFiles {
			return fs.SkipAll // enough to be refused
		}
		return nil
	})
	if err != nil || len(modules) == 0 {
		return nil, err
	}
	return append(modules, data...), nil
}

func isRegoModule(file string) bool {
	return fits(filepath.Base(file), regoFiles.rules...) && !fits(filepath.Base(file), regoFiles.ignored...)
}

func isRegoData(file string) bool { return fits(filepath.Base(file), regoFiles.data...) }

// underItsFolder nests a data file as OPA does, so that limits/data.json is data.limits.
func underItsFolder(source engine.Source, root string) (engine.Source, error) {
	within, err := filepath.Rel(root, filepath.Dir(source.File))
	if err != nil || within == "." {
		return source, err
	}
	if !json.Valid([]byte(source.Text)) {
		file, err := yamlfile.Parse(source.File, source.Text)
		if err != nil {
			return engine.Source{}, err
		}
		source.Text = file.Root.JSON()
		if file.Err() != nil {
			return engine.Source{}, file.Err()
		}
	}
	for _, key := range slices.Backward(strings.Split(within, string(filepath.Separator))) {
		source.Text = fmt.Sprintf("{%s:%s}", toolcall.Text(key), source.Text)
	}
	return source, nil
}
