package rego

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A path is the keys that lead from input to one of its parts.
type path []string

// Two keys that no object has.
const (
	// anyKey stands for a key that is computed.
	anyKey = "\x00any"
	// itself ends the path of a value that is only given a name. That asks whether it is there, not what it holds.
	itself = "\x00itself"
)

// overlaps reports whether one of the two parts can lie in the other.
func (p path) overlaps(other path) bool {
	for i := range min(len(p), len(other)) {
		if p[i] != other[i] && p[i] != anyKey && other[i] != anyKey {
			return false
		}
	}
	return true
}

// named is the path as far as its keys are written out.
func (p path) named() path {
	if end := slices.IndexFunc(p, func(key string) bool { return key == anyKey || key == itself }); end >= 0 {
		return p[:end]
	}
	return p
}

func (p path) ref() ast.Ref {
	ref := ast.InputRootRef
	for _, key := range p.named() {
		ref = ref.Append(ast.StringTerm(key))
	}
	return ref
}

func (p path) String() string { return p.ref().String() }

// keysOf turns the parts of a reference into keys.
func keysOf(parts []*ast.Term) path {
	keys := path{}
	for _, part := range parts {
		if name, ok := part.Value.(ast.String); ok {
			keys = append(keys, string(name))
		} else {
			keys = append(keys, anyKey)
		}
	}
	return keys
}

// A read is a part of input that a rule may look at, with all that is in it.
type read struct {
	path path
	at   *ast.Location
}
