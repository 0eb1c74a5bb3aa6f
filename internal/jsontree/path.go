package jsontree

import "strings"

// Within reports whether an argument path is parent or lies below it.
func Within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || strings.HasPrefix(rest, "[]"))
}
