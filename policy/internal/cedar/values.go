package cedar

import (
	"math"
	"strconv"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/tidwall/gjson"
)

// A doubt stands in for a value that cannot be had. Its reason holds none of the call's own texts.
type doubt struct {
	why string
	// mayFail says that the gateway may get an error here, and not a value that we merely lack.
	mayFail bool
}

// Placeholders are entities whose ID is the reason for a doubt. No rule can spell their types.
const (
	// unrecordedType marks an attribute that may or may not be there.
	unrecordedType types.EntityType = "not recorded"
	// formlessType marks an attribute that is there, with a value that Cedar cannot hold.
	formlessType types.EntityType = "without form"
	// unrecordedID is the ID of a principal or gateway of which only the type is known.
	unrecordedID types.String = "\x00not recorded"
)

var (
	noArguments = types.NewEntityUID(unrecordedType, "the call's arguments were not recorded")
	noClaims    = types.NewEntityUID(unrecordedType, "the principal's claims were not recorded")
	noHints     = types.NewEntityUID(unrecordedType, "the tool's annotations are in no entities file")
	noTime      = types.NewEntityUID(unrecordedType, "the call's time was not recorded")
	noPrincipal = types.NewEntityUID(unrecordedType, "the call's principal was not recorded")

	nullValue = types.NewEntityUID(formlessType, "an argument is null, which Cedar cannot hold")
	oddNumber = types.NewEntityUID(formlessType, "an argument is a number too large for Cedar")
)

// placeholder returns the doubt that a value stands for, if any.
func placeholder(value types.Value) *doubt {
	if uid, ok := value.(types.EntityUID); ok && (uid.Type == unrecordedType || uid.Type == formlessType) {
		return &doubt{why: string(uid.ID)}
	}
	return nil
}

func fromJSON(value gjson.Result) types.Value {
	switch {
	case value.Type == gjson.String:
		return types.String(value.Str)
	case value.Type == gjson.Number:
		return number(value)
	case value.IsBool():
		return types.Boolean(value.Bool())
	case value.IsArray():
		var members []types.Value
		for _, member := range value.ForEach {
			members = append(members, fromJSON(member))
		}
		return types.NewSet(members...)
	case value.IsObject():
		members := types.RecordMap{}
		for key, member := range value.ForEach {
			members[types.String(key.Str)] = fromJSON(member)
		}
		return types.NewRecord(members)
	}
	return nullValue
}

// number gives a Long for every whole number. Whether the gateway would have made it a decimal depends on the tool's
// schema, which the rule's operator reveals: see asDecimal and forEquality.
func number(value gjson.Result) types.Value {
	if whole, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
		return types.Long(whole)
	}
	const exactBelow = 1 << 53
	if value.Num == math.Trunc(value.Num) && math.Abs(value.Num) < exactBelow {
		return types.Long(value.Num)
	}
	const places = 4 // AgentCore cuts off the rest
	units, fraction, _ := strings.Cut(strconv.FormatFloat(value.Num, 'f', -1, 64), ".")
	if decimal, err := types.ParseDecimal(units + "." + fraction[:min(places, len(fraction))]); err == nil {
		return decimal
	}
	return oddNumber
}

// asDecimal leaves a number that is out of range as it is, so that the operator fails on it.
func asDecimal(value types.Value) types.Value {
	if whole, ok := value.(types.Long); ok {
		if decimal, err := types.ParseDecimal(whole.String() + ".0"); err == nil {
			return decimal
		}
	}
	return value
}

// forEquality writes whole decimals as Longs, at any depth. It doubts a value of which any part is not known.
func (c compiler) forEquality(value types.Value) (types.Value, *doubt) {
	switch v := value.(type) {
	case types.Decimal:
		whole, err := strconv.ParseInt(strings.TrimSuffix(v.String(), ".0"), 10, 64)
		if err == nil && !c.exactNumbers {
			return types.Long(whole), nil
		}
	case types.EntityUID:
		if v.ID == unrecordedID {
			return nil, &doubt{why: "the call does not say which " + string(v.Type) + " it is for"}
		}
		return v, placeholder(v)
	case types.Set:
		members := v.Slice()
		var first *doubt
		for i, member := range members {
			plain, d := c.forEquality(member)
			members[i], first = plain, earlier(first, d)
		}
		if first != nil {
			return nil, first
		}
		return types.NewSet(members...), nil
	case types.Record:
		members := v.Map()
		var first *doubt
		for key, member := range members {
			plain, d := c.forEquality(member)
			members[key], first = plain, earlier(first, d)
		}
		if first != nil {
			return nil, first
		}
		return types.NewRecord(members), nil
	}
	return value, nil
}

// earlier chooses between doubts by their text, since sets and records have no order and outcomes must repeat.
func earlier(a, b *doubt) *doubt {
	if a == nil || b != nil && b.why < a.why {
		return b
	}
	return a
}

// graver is the first doubt, unless only the second may be an error.
func graver(first, second *doubt) *doubt {
	if first == nil || second != nil && second.mayFail && !first.mayFail {
		return second
	}
	return first
}
