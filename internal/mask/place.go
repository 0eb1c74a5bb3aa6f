package mask

import (
	"slices"

	"github.com/woulddeny/woulddeny/internal/jsontree"
)

// A place is what the JSON around a value says about it.
type place struct {
	// key is the one under which the value is masked.
	key string
	// program is the command beside a list, as in {"command": "mysql", "args": ["-px"]}.
	program string
	// secrets are the stretches of a word that the other words in its list show to be secrets.
	secrets []span
}

// text is the value's, without the secrets that only its place gives away.
func (p place) text(v jsontree.Value) string { return cover(v.Text(), p.secrets, nil) }

var programFields = []string{"command", "cmd", "program", "executable"}

// placesBelow returns a function that must be given the items of v in order, and says where each stands.
func placesBelow(at place, v jsontree.Value) func(item jsontree.Value) place {
	keyFor := keysBelow(at.key, v)
	program, secrets := "", inList(at.program, v)
	for item := range v.Items() {
		if v.Kind() != jsontree.Object {
			break
		}
		if item.Kind() == jsontree.String && slices.Contains(programFields, item.Key()) {
			program = item.Text()
		}
	}
	return func(item jsontree.Value) place {
		below := place{key: keyFor(item), program: program}
		if len(secrets) > 0 {
			below.secrets, secrets = secrets[0], secrets[1:]
		}
		return below
	}
}

// inList reads a list as the words of a command, and gives the secrets within each item.
func inList(program string, list jsontree.Value) [][]span {
	if list.Kind() != jsontree.Array {
		return nil
	}
	words := []string{clip(program, margin)}
	for item := range list.Items() {
		if len(words) > mostArguments {
			break
		}
		text := ""
		if item.Kind() == jsontree.String && len(item.Raw()) <= longestScript {
			text = item.Text()
		}
		words = append(words, text)
	}
	return inWords(words)[1:]
}

// placeOf is where a value within root stands when all of root is shown.
func placeOf(at place, root, value jsontree.Value) place {
	placeFor := placesBelow(at, root)
	for item := range root.Items() {
		below := placeFor(item)
		if item.Offset() <= value.Offset() && value.Offset() < item.Offset()+len(item.Raw()) {
			return placeOf(below, item, value)
		}
	}
	return at
}
