package jsontree

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// plain rebuilds what encoding/json gives with UseNumber.
func plain(v Value) any {
	switch v.Kind() {
	case Bool:
		return v.Raw() == "true"
	case Int, Float:
		return json.Number(v.Raw())
	case String:
		return v.Text()
	case Array:
		items := []any{}
		for item := range v.Items() {
			items = append(items, plain(item))
		}
		return items
	case Object:
		members := map[string]any{}
		for item := range v.Items() {
			members[item.Key()] = plain(item)
		}
		return members
	}
	return nil
}

var surrogateEscape = regexp.MustCompile(`(?i)\\ud[89a-f]`)

func decode(source string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(source))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // the source is valid
	return value
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a":1,"b":[true,null,-0,1e999],"\u0061":{"c":"it's\n"}}`)
	f.Add(` ["\ud83d\ude00", "中\u200b", 1.50] `)
	f.Add(`"\ud800"`)
	f.Fuzz(func(t *testing.T, source string) {
		if !utf8.ValidString(source) || !json.Valid([]byte(source)) || Deeper(source, 200) {
			return
		}
		v := Parse(source)
		if surrogateEscape.MatchString(source) {
			return // encoding/json replaces a lone surrogate, where Python keeps it
		}
		if got, want := plain(v), decode(source); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gives %v, and encoding/json %v", source, got, want)
		}
	})
}
