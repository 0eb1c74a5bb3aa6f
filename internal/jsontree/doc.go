// Package jsontree walks a call's payload as it was written: with the order of its keys, every digit and lone
// surrogates, all of which Go's decoders lose. docs/developing.md says which way of reading JSON is for what.
//
// It is no parser: it indexes text that a library has already validated. In BenchmarkParse a reused Doc takes a fifth
// of the time of decoding into maps, and allocates nothing.
package jsontree

import "strings"

// Kind is the type of a JSON value.
type Kind uint8

// A number with a fraction or an exponent is a Float.
const (
	Null Kind = iota
	Bool
	Int
	Float
	String
	Array
	Object
)

// Doc is a parsed JSON document. Its memory is reused from one Parse to the next.
type Doc struct {
	// KeepRepeatedKeys leaves each member of an object in it, and not only one for each key.
	KeepRepeatedKeys bool

	nodes []node
	src   string
}

// A span is a part of the source, in bytes.
type span struct{ start, end int32 }

// A node is one value. It names its first child and its next sibling by their index in Doc.nodes.
type node struct {
	key, raw    span  // key is empty outside an object
	child, next int32 // 0 for none: the root is nobody's child
	kind        Kind
}

// Parse reads src, which must be valid JSON. The value lasts until the next Parse.
func (d *Doc) Parse(src string) Value {
	d.src, d.nodes = src, d.nodes[:0]
	d.value(d.skipSpace(0), span{})
	return Value{d, 0}
}

// Parse reads valid JSON into a document of its own.
func Parse(src string) Value { return new(Doc).Parse(src) }

func (d *Doc) skipSpace(at int) int {
	for at < len(d.src) && d.src[at] <= ' ' {
		at++
	}
	return at
}

// value adds the nodes of the value that starts at the given byte.
func (d *Doc) value(at int, key span) (end int) {
	self := len(d.nodes)
	d.nodes = append(d.nodes, node{key: key})
	var kind Kind
	switch d.src[at] {
	case '"':
		kind, end = String, d.stringEnd(at)
	case '{':
		kind, end = Object, d.children(self, at, '}')
		d.mergeRepeatedKeys(self)
	case '[':
		kind, end = Array, d.children(self, at, ']')
	case 'n':
		kind, end = Null, at+len("null")
	case 't':
		kind, end = Bool, at+len("true")
	case 'f':
		kind, end = Bool, at+len("false")
	default:
		kind, end = d.number(at)
	}
	d.nodes[self].kind = kind
	d.nodes[self].raw = span{start: int32(at), end: int32(end)}
	return end
}

func (d *Doc) number(at int) (Kind, int) {
	kind := Int
	for ; at < len(d.src); at++ {
		switch c := d.src[at]; {
		case c == '.' || c == 'e' || c == 'E':
			kind = Float
		case c != '-' && c != '+' && (c < '0' || c > '9'):
			return kind, at
		}
	}
	return kind, at
}

func (d *Doc) stringEnd(at int) int {
	// Most strings are keys and short words, for which a search costs more than it saves.
	const short = 24
	src := d.src
	for near := at + short; at < near; {
		at++
		switch src[at] {
		case '"':
			return at + 1
		case '\\':
			at++
		}
	}
	for {
		at += 1 + strings.IndexByte(src[at+1:], '"')
		escaped := false
		for i := at - 1; src[i] == '\\'; i-- {
			escaped = !escaped
		}
		if !escaped {
			return at + 1
		}
	}
}

func (d *Doc) children(parent, at int, closer byte) int {
	last := 0
	for at = d.skipSpace(at + 1); d.src[at] != closer; {
		var key span
		if closer == '}' {
			key = span{start: int32(at), end: int32(d.stringEnd(at))}
			colon := d.skipSpace(int(key.end))
			at = d.skipSpace(colon + 1)
		}
		self := len(d.nodes)
		if last == 0 {
			d.nodes[parent].child = int32(self)
		} else {
			d.nodes[last].next = int32(self)
		}
		last = self
		at = d.skipSpace(d.value(at, key))
		if d.src[at] == ',' {
			at = d.skipSpace(at + 1)
		}
	}
	return at + 1
}

// mergeRepeatedKeys gives a repeated key its first place and its last value, as Python does.
func (d *Doc) mergeRepeatedKeys(object int) {
	if d.KeepRepeatedKeys || !d.mayRepeatKeys(object) {
		return
	}
	first := map[string]int32{}
	var previous int32
	for i := d.nodes[object].child; i != 0; i = d.nodes[i].next {
		key := Value{d, i}.Key()
		at, repeated := first[key]
		if !repeated {
			first[key], previous = i, i
			continue
		}
		d.nodes[previous].next = d.nodes[i].next
		kept, later := &d.nodes[at], d.nodes[i]
		kept.kind, kept.raw, kept.child = later.kind, later.raw, later.child
	}
}

// mayRepeatKeys clears small objects with plain keys without allocating.
func (d *Doc) mayRepeatKeys(object int) bool {
	// Comparing every pair of keys is cheaper than a map only while there are few.
	const mostKeys = 24
	count := 0
	for i := d.nodes[object].child; i != 0; i = d.nodes[i].next {
		key := d.text(d.nodes[i].key)
		count++
		if count > mostKeys || strings.IndexByte(key, '\\') >= 0 {
			return true
		}
		for j := d.nodes[object].child; j != i; j = d.nodes[j].next {
			if d.text(d.nodes[j].key) == key {
				return true
			}
		}
	}
	return false
}

func (d *Doc) text(s span) string { return d.src[s.start:s.end] }
