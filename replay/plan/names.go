package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy"
)

// mostFolders is how many folders above its file a policy's name may show.
const mostFolders = 8

// nameAmong names a policy that has no name of its own for its files and folders. It adds the folders above them that
// tell it from the run's other policies, so that two files called settings.json are old/settings and new/settings.
func nameAmong(list string, all []string) string {
	for folders := range mostFolders {
		name := nameOf(list, folders)
		namesake := func(other string) bool {
			return other != "" && nameOf(other, folders) == name &&
				nameOf(other, mostFolders) != nameOf(list, mostFolders)
		}
		if !slices.ContainsFunc(all, namesake) {
			return name
		}
	}
	return nameOf(list, 0)
}

func nameOf(list string, folders int) string {
	var names []string
	for _, path := range policy.Paths(list) {
		if filepath.Dir(path) == "/dev/fd" { // as in --baseline <(git show main:settings.json)
			path = "/piped"
		}
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		if extension := filepath.Ext(path); extension != filepath.Base(path) {
			path = strings.TrimSuffix(path, extension)
		}
		parts := strings.Split(path, string(filepath.Separator))
		names = append(names, filepath.Join(parts[max(0, len(parts)-1-folders):]...))
	}
	return strings.Join(names, "+")
}
