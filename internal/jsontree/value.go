package jsontree

import (
	"iter"
	"strconv"
)

// Value is one value of a Doc.
type Value struct {
	doc   *Doc
	index int32
}

func (v Value) node() *node { return &v.doc.nodes[v.index] }

// Kind is the value's type.
func (v Value) Kind() Kind { return v.node().kind }

// Raw is the value as it was written.
func (v Value) Raw() string { return v.doc.text(v.node().raw) }

// Offset is where Raw starts in the document.
func (v Value) Offset() int { return int(v.node().raw.start) }

// Key is the value's name in its object.
func (v Value) Key() string { return Unquote(v.RawKey()) }

// RawKey is Key as it was written, with its quotes.
func (v Value) RawKey() string { return v.doc.text(v.node().key) }

// Items yields the members of an object or the elements of an array.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := v.node().child; i != 0; i = v.doc.nodes[i].next {
			if !yield(Value{v.doc, i}) {
				return
			}
		}
	}
}

// Get looks a key up in an object.
func (v Value) Get(key string) (Value, bool) {
	if v.Kind() == Object {
		for item := range v.Items() {
			if item.Key() == key {
				return item, true
			}
		}
	}
	return Value{}, false
}

// Text is a string's content, and any other value's JSON.
func (v Value) Text() string {
	if v.Kind() == String {
		return Unquote(v.Raw())
	}
	return v.Raw()
}

// Leaves visits every value that is neither object nor array, with its path below prefix.
func (v Value) Leaves(prefix string, visit func(path string, leaf Value)) {
	if v.Kind() != Array && v.Kind() != Object {
		visit(prefix, v)
	}
	for item := range v.Items() {
		item.Leaves(v.PathOf(prefix, item), visit)
	}
}

// PathOf names an item of v, as in passengers[].name. Indexes are left out, so
// that one path stands for the same field of every element.
func (v Value) PathOf(prefix string, item Value) string {
	// Paths are for people; a cap keeps long keys at great depth from multiplying.
	const longest = 256
	switch {
	case len(prefix) > longest:
		return prefix
	case v.Kind() == Array:
		return prefix + "[]"
	case prefix == "":
		return item.Key()
	}
	return prefix + "." + item.Key()
}

// Float is the nearest float64 to a number. One that is too large is infinite.
func (v Value) Float() float64 {
	f, _ := strconv.ParseFloat(v.Raw(), 64)
	return f
}
