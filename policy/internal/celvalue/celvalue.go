// Package celvalue has what the languages that use CEL share: its values, its limits, and its expressions as formulas.
package celvalue

import (
	"strconv"

	"github.com/tidwall/gjson"
)

// Of gives JSON the types that CEL takes. A whole number keeps every digit.
func Of(value gjson.Result) any {
	switch {
	case value.IsArray():
		items := []any{}
		for _, item := range value.ForEach {
			items = append(items, Of(item))
		}
		return items
	case value.IsObject():
		members := map[string]any{}
		for key, member := range value.ForEach {
			members[key.Str] = Of(member)
		}
		return members
	case value.Type == gjson.Number:
		if whole, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
			return whole
		}
	}
	return value.Value()
}
