package cedar

import (
	"cmp"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// A request is one call as the gateway would put it to Cedar, as far as the record tells.
type request struct {
	policy                      *Policy
	call                        *toolcall.Call
	principal, action, resource party
	// builtContext is nil until a rule reads the context, which most calls' rules never get to.
	builtContext *types.Record
	// overran says that an expression of the mapping passed its limit.
	overran bool
}

// A party is the principal, action or resource of a request.
type party struct {
	uid types.EntityUID
	// parents and attributes are those that the gateway adds to what the entities files say.
	parents    []types.EntityUID
	attributes func(name types.String) (types.Value, bool)
	// mayBeIn says why the party may be in a group that is not known to hold it. It is nil or gives "" if it is not.
	mayBeIn func(group types.EntityUID, alone bool) string
	// tagsUnknown says that the party has tags, which nothing lists.
	tagsUnknown bool
	// tags, unless nil, take the place of those in the entities files.
	tags *types.Record
	// replaced says that nothing counts of what the entities files say of the party.
	replaced bool
}

func (p *Policy) newRequest(call *toolcall.Call) *request {
	r := &request{policy: p, call: call}
	p.gateway.fill(r)
	return r
}

func (r *request) context() types.Record {
	if r.builtContext == nil {
		r.builtContext = new(r.policy.gateway.context(r))
	}
	return *r.builtContext
}

// arguments reports false if they were not recorded, or are no object.
func (r *request) arguments() (gjson.Result, bool) {
	parsed := gjson.Parse(string(r.call.Arguments))
	return parsed, parsed.IsObject()
}

// claims do not exist if they were not recorded.
func (r *request) claims() gjson.Result { return gjson.Parse(string(r.call.Claims())) }

// subject is the principal's ID, which both gateways take from the token.
func (r *request) subject() string { return cmp.Or(r.claims().Get("sub").Str, r.call.Principal) }

// standIn is an entity that the user lists in the place of what the gateway would learn from a token or a server.
func (p *Policy) standIn(uid types.EntityUID) (types.Entity, bool) {
	if _, isDeployed := p.deployed[uid]; isDeployed {
		return types.Entity{}, false
	}
	entity, listed := p.entities[uid]
	return entity, listed
}

// target is the server and the tool as a gateway sees them. A coding agent records both in the tool's name.
func (r *request) target(isNamed func(tool string) bool) (server, tool string) {
	if rest, isMCP := strings.CutPrefix(r.call.Tool, "mcp__"); isMCP && !isNamed(r.call.Tool) {
		if server, tool, found := strings.Cut(rest, "__"); found {
			return server, tool
		}
	}
	return r.call.Server, r.call.Tool
}

func (r *request) server() string {
	server, _ := r.target(func(string) bool { return false })
	return server
}

// party is the zero party for any other entity.
func (r *request) party(uid types.EntityUID) party {
	switch uid {
	case r.principal.uid:
		return r.principal
	case r.action.uid:
		return r.action
	case r.resource.uid:
		return r.resource
	}
	return party{}
}

// Get gives cedar-go an entity's parents and tags.
func (r *request) Get(uid types.EntityUID) (types.Entity, bool) {
	entity, listed := r.policy.entities[uid]
	own := r.party(uid)
	if own.replaced {
		entity = types.Entity{}
	}
	if own.tags != nil {
		entity.Tags = *own.tags
	}
	if len(own.parents) > 0 {
		entity.Parents = types.NewEntityUIDSet(append(entity.Parents.Slice(), own.parents...)...)
	}
	entity.UID = uid
	return entity, listed || own.uid == uid
}

// attribute looks a name up in a record or an entity. The value may be a placeholder.
func (r *request) attribute(of types.Value, name types.String) (value types.Value, found bool, d *doubt) {
	switch holder := of.(type) {
	case types.Record:
		value, found = holder.Get(name)
		return value, found, nil
	case types.EntityUID:
		if own := r.party(holder); own.attributes != nil {
			value, found = own.attributes(name)
			if found || own.replaced {
				return value, found, nil
			}
		}
		value, found = r.policy.entities[holder].Attributes.Get(name)
		return value, found, nil
	}
	return nil, false, &doubt{why: "it looks for " + string(name) + " in a value without attributes", mayFail: true}
}

// newPrincipal knows of a principal only its ID, unless an entities file lists it. Then that is taken as complete.
func (p *Policy) newPrincipal(entityType types.EntityType, id string, idAttribute types.String) party {
	uid := types.NewEntityUID(entityType, types.String(id))
	if id == "" {
		uid.ID = unrecordedID
	}
	_, listed := p.standIn(uid)
	principal := party{uid: uid, tagsUnknown: !listed && entityType == oauthUser}
	principal.attributes = func(name types.String) (types.Value, bool) {
		switch {
		case id == "":
			return noPrincipal, true
		case name == idAttribute:
			return uid.ID, true
		}
		return noClaims, !listed
	}
	principal.mayBeIn = func(group types.EntityUID, _ bool) string {
		switch {
		case id == "":
			return string(noPrincipal.ID)
		case listed || group.Type == entityType:
			return ""
		}
		return "the principal's groups were not recorded"
	}
	return principal
}
