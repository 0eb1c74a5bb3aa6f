package engine

import "strings"

// HomeOf is what ~ stands for in a call made in cwd: the home folder that holds cwd, or else the one that is set.
// It is empty if neither is known.
func (s Settings) HomeOf(cwd string) string {
	for _, parent := range []string{"/home/", "/Users/"} {
		rest, inside := strings.CutPrefix(cwd, parent)
		if name, _, _ := strings.Cut(rest, "/"); inside && name != "" {
			return parent + name
		}
	}
	return s.Home
}
