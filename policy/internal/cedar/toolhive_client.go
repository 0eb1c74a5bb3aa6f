package cedar

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/tidwall/gjson"
)

const (
	claimPrefix = "claim_"
	// claimSetPrefix marks the words of a claim that the configuration calls multi-valued.
	claimSetPrefix = "claimset_"
)

// usualGroupClaims are tried in this order. The first that is a list gives the groups.
var usualGroupClaims = []string{"groups", "roles", "cognito:groups"}

// tokenOptions say how ToolHive reads a token.
type tokenOptions struct {
	GroupClaim, RoleClaim, GroupType string
	MultiValued                      []string
}

func (o tokenOptions) groupType() types.EntityType {
	return types.EntityType(cmp.Or(o.GroupType, "THVGroup"))
}

// groups are those that the claims name.
func (o tokenOptions) groups(claims types.Record) (parents []types.EntityUID) {
	var lists []types.Set
	for _, name := range append([]string{o.GroupClaim}, usualGroupClaims...) {
		if list, ok := nestedClaim(claims, name).(types.Set); ok {
			lists = append(lists, list)
			break
		}
	}
	if roles, ok := nestedClaim(claims, o.RoleClaim).(types.Set); ok {
		lists = append(lists, roles)
	}
	for _, list := range lists {
		for member := range list.All() {
			if name, ok := member.(types.String); ok {
				parents = append(parents, types.NewEntityUID(o.groupType(), name))
			}
		}
	}
	return parents
}

// nestedClaim takes the name as it is, or else as a dotted path. It is nil if there is no such claim.
func nestedClaim(claims types.Record, name string) types.Value {
	if value, found := claims.Get(types.String(name)); found {
		return value
	}
	var value types.Value = claims
	for step := range strings.SplitSeq(name, ".") {
		record, _ := value.(types.Record)
		value, _ = record.Get(types.String(step))
	}
	return value
}

// client is the principal, which ToolHive makes from the token alone. For a call without claims, an entities file
// beside the policy may stand in for the token.
func (g *toolHive) client(r *request) party {
	claims, options := r.claims(), g.policy.tokens
	client := g.policy.newPrincipal(toolHiveClient, r.subject(), "claim_sub")
	switch listed, isListed := g.policy.standIn(client.uid); {
	case claims.Exists():
		values, _ := asToolHive(claims, 0).(types.Record)
		client.replaced, client.parents, client.mayBeIn = true, options.groups(values), nil
		subject := client.attributes
		client.attributes = func(name types.String) (types.Value, bool) {
			if name == "claim_sub" {
				return subject(name)
			}
			value := options.claim(claims, values, string(name))
			return value, value != nil
		}
	case isListed:
		values := types.RecordMap{}
		for name, value := range listed.Attributes.All() {
			values[types.String(strings.TrimPrefix(string(name), claimPrefix))] = value
		}
		client.parents = options.groups(types.NewRecord(values))
	default:
		client.replaced = true
	}
	return client
}

// claim is the value of a principal's attribute, or nil.
func (o tokenOptions) claim(claims gjson.Result, values types.Record, attribute string) types.Value {
	name, isSet := strings.CutPrefix(attribute, claimSetPrefix)
	if !isSet {
		var isClaim bool
		if name, isClaim = strings.CutPrefix(attribute, claimPrefix); !isClaim {
			return nil
		}
	}
	raw := claims.Get(gjson.Escape(name))
	isMultiValued := slices.Contains(o.MultiValued, name)
	words := strings.Fields(raw.Str)
	for _, item := range raw.Array() {
		if raw.IsArray() && item.Type == gjson.String {
			words = append(words, item.Str)
		}
	}
	switch {
	case isSet && isMultiValued && (raw.IsArray() || raw.Type == gjson.String):
		var members []types.Value
		for _, word := range words {
			members = append(members, types.String(word))
		}
		return types.NewSet(members...)
	case isSet:
		return nil
	case isMultiValued && raw.IsArray():
		return types.String(strings.Join(words, " "))
	}
	value, _ := values.Get(types.String(name))
	return value
}

// asToolHive makes every number a decimal. It is nil for what ToolHive leaves out: null, a number out of range, and
// what is nested too deep.
func asToolHive(value gjson.Result, depth int) types.Value {
	const deepest = 11 // ten below a claim
	switch {
	case depth > deepest || value.Type == gjson.Null:
		return nil
	case value.Type == gjson.Number:
		if decimal, err := types.NewDecimalFromFloat(value.Num); err == nil {
			return decimal
		}
		return nil
	case value.IsArray():
		var members []types.Value
		for _, item := range value.ForEach {
			if member := asToolHive(item, depth+1); member != nil {
				members = append(members, member)
			}
		}
		return types.NewSet(members...)
	case value.IsObject():
		members := types.RecordMap{}
		for key, item := range value.ForEach {
			if member := asToolHive(item, depth+1); member != nil {
				members[types.String(key.Str)] = member
			}
		}
		return types.NewRecord(members)
	}
	return fromJSON(value)
}

func (g *toolHive) claimsRead(m mentions) (all [][]string) {
	for _, attribute := range withPrefix(m.attributes, claimPrefix, claimSetPrefix) {
		if _, name, _ := strings.Cut(attribute, "_"); name != "sub" {
			all = append(all, []string{name})
		}
	}
	if options := g.policy.tokens; m.entityTypes[options.groupType()] {
		names := append([]string{options.GroupClaim, options.RoleClaim}, usualGroupClaims...)
		all = append(all, slices.DeleteFunc(names, func(name string) bool { return name == "" }))
	}
	return all
}
