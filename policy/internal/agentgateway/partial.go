package agentgateway

import (
	"errors"
	"reflect"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

var (
	errNoClaims = errors.New("the principal's claims were not recorded")
	errNoTarget = errors.New("the call's target was not recorded")

	partialType = types.NewObjectType("partial")
)

// A partial is a CEL object of which at most one field is known. To read or test for any other fails, where a map
// would say that it has none.
type partial struct {
	field, value string
	rest         error
}

// Get reads a field.
func (p partial) Get(field ref.Val) ref.Val {
	if p.value == "" || field.Value() != p.field {
		return types.WrapErr(p.rest)
	}
	return types.String(p.value)
}

// IsSet answers has().
func (p partial) IsSet(field ref.Val) ref.Val {
	if value := p.Get(field); types.IsError(value) {
		return value
	}
	return types.True
}

// ConvertToNative fails.
func (p partial) ConvertToNative(reflect.Type) (any, error) { return nil, p.rest }

// ConvertToType fails.
func (p partial) ConvertToType(ref.Type) ref.Val { return types.WrapErr(p.rest) }

// Equal fails.
func (p partial) Equal(ref.Val) ref.Val { return types.WrapErr(p.rest) }

// Type is that of an object, which has fields and nothing else.
func (partial) Type() ref.Type { return partialType }

// Value is the partial itself.
func (p partial) Value() any { return p }
