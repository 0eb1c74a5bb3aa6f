package protection

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// arguments are a call's, decoded so that they can be changed.
type arguments map[string]any

// decode gives no arguments for JSON that is not an object.
func decode(text toolcall.JSON) arguments {
	var decoded arguments
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	if decoder.Decode(&decoded) != nil || decoded == nil {
		return arguments{}
	}
	return decoded
}

func (a arguments) json() toolcall.JSON {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(a) // it was decoded from JSON
	return toolcall.JSON(strings.TrimSpace(out.String()))
}

// absent stands for leaving an argument out.
type absent struct{}

// with is a copy that has a value at a dotted path. In a list, it changes the first item.
func (a arguments) with(path string, value any) arguments {
	return replaced(map[string]any(a), strings.Split(plainPath(path), "."), value).(map[string]any)
}

func replaced(old any, keys []string, value any) any {
	_, isAbsent := value.(absent)
	_, isList := value.([]any)
	if list, ok := old.([]any); ok && len(list) > 0 && (len(keys) > 0 || !isAbsent && !isList) {
		return append([]any{replaced(list[0], keys, value)}, list[1:]...)
	}
	if len(keys) == 0 {
		return value
	}
	members := map[string]any{}
	if object, ok := old.(map[string]any); ok {
		maps.Copy(members, object)
	}
	if isAbsent && len(keys) == 1 {
		delete(members, keys[0])
	} else {
		members[keys[0]] = replaced(members[keys[0]], keys[1:], value)
	}
	return members
}

// A leaf is a string or a number within arguments, with a way to change it in place.
type leaf struct {
	path  string
	value any
	set   func(any)
	// add appends to the list that holds the leaf, if one does.
	add func(any)
}

// leaves lists them in the order of their keys. Of a list it takes the last item.
func (a arguments) leaves() (all []leaf) {
	var walk func(at leaf)
	walk = func(at leaf) {
		switch value := at.value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				path := strings.TrimPrefix(at.path+"."+key, ".")
				walk(leaf{path: path, value: value[key], set: func(v any) { value[key] = v }})
			}
		case []any:
			if last := len(value) - 1; last >= 0 {
				walk(leaf{
					path: at.path, value: value[last],
					set: func(v any) { value[last] = v }, add: func(v any) { at.set(append(value, v)) },
				})
			}
		case string, json.Number:
			all = append(all, at)
		}
	}
	walk(leaf{value: map[string]any(a)})
	return all
}
