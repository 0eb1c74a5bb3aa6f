package reader

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/jsonsplit"
)

// An Object is a JSON value that is asked for many keys. It is passed over once, and not once for each of them.
type Object struct {
	gjson.Result
	// Most objects have few members, and need no memory of their own for them.
	few   [4]member
	count int
	more  []member
}

type member struct{ key, raw string }

// ObjectOf finds the members of a value. What is no object has none.
func ObjectOf(v gjson.Result) (o Object) {
	o.Result = v
	if v.IsObject() {
		o.readMembers()
	}
	return o
}

// firstObject is [ObjectOf] the first value in text, which may go on after it. It passes over the value only once.
func firstObject(text string) (o Object) {
	if !strings.HasPrefix(text, "{") {
		return Object{Result: gjson.Parse(jsonsplit.FirstValue(text))}
	}
	o.Result = gjson.Result{Type: gjson.JSON, Raw: text}
	o.Raw = text[:o.readMembers()]
	return o
}

// readMembers returns where the object ends.
func (o *Object) readMembers() (end int) {
	return jsonsplit.EachMember(o.Raw, func(key, raw string) {
		m := member{key: strings.TrimSuffix(key[1:], `"`), raw: raw}
		if strings.IndexByte(key, '\\') >= 0 {
			m.key = gjson.Parse(key).Str
		}
		if o.count < len(o.few) {
			o.few[o.count] = m
			o.count++
		} else {
			o.more = append(o.more, m)
		}
	})
}

// Items gives the items of a valid list. Any other value stands for a list of one, and null for an empty list.
func Items(list gjson.Result) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		if !list.IsArray() {
			if list.Type != gjson.Null {
				yield(ObjectOf(list))
			}
			return
		}
		for rest := jsonsplit.NextItem(list.Raw[1:]); rest != ""; {
			item := firstObject(rest)
			if item.Raw == "" || !yield(item) {
				return
			}
			rest = jsonsplit.NextItem(rest[len(item.Raw):])
		}
	}
}

// raw is the first value of a key as it is written, or empty.
func (o *Object) raw(key string) string {
	for _, members := range [...][]member{o.few[:o.count], o.more} {
		for i := range members {
			if members[i].key == key {
				return members[i].raw
			}
		}
	}
	return ""
}

// Get is gjson's Get, for a path that starts with a plain key.
func (o *Object) Get(path string) gjson.Result {
	key, rest, isDeeper := strings.Cut(path, ".")
	switch raw := o.raw(key); {
	case raw == "":
		return gjson.Result{}
	case !isDeeper:
		return gjson.Parse(raw)
	case jsonsplit.Opens(raw[0]):
		return gjson.Get(raw, rest)
	}
	return gjson.Result{}
}

// Undecoded is the value of a key. If that is a string, it lacks its Str, which [Result] has no use for.
func (o *Object) Undecoded(key string) gjson.Result {
	if raw := o.raw(key); strings.HasPrefix(raw, `"`) {
		return gjson.Result{Type: gjson.String, Raw: raw}
	}
	return o.Get(key)
}

// First is [First] of the object.
func (o *Object) First(paths ...string) gjson.Result {
	for _, path := range paths {
		if found := o.Get(path); found.Type != gjson.Null && found.Raw != `""` {
			return found
		}
	}
	return gjson.Result{}
}

// Session is [Session] of the object.
func (o *Object) Session() string { return Text(o.First(sessionPaths...)) }
