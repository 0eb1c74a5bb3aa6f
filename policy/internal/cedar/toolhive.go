package cedar

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/tidwall/gjson"
)

const (
	toolHiveClient types.EntityType = "Client"
	toolHiveAction types.EntityType = "Action"
	toolHiveTool   types.EntityType = "Tool"
	toolHiveServer types.EntityType = "MCP"

	argPrefix = "arg_"
	// presentSuffix marks all that ToolHive passes on of a list, an object or null.
	presentSuffix = "_present"
)

var (
	toolHiveActions = []types.String{
		"call_tool", "get_prompt", "read_resource", "list_tools", "list_prompts", "list_resources",
	}
	toolHiveResources = []types.EntityType{toolHiveTool, "Prompt", "Resource", "FeatureType"}
	toolHints         = []types.String{"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"}
)

// toolHive makes the tool the resource. Arguments are arg_NAME on it and in the context, and claims are claim_NAME
// on the principal and in the context.
type toolHive struct {
	policy *Policy
	// args and claims are the attributes of those kinds that rules mention.
	args, claims []string
	// groupsServers says that the entities put servers in groups, so that any group may hold a tool by its server.
	groupsServers bool
}

func isForToolHive(m mentions) bool {
	callsTool := m.entities[types.NewEntityUID(toolHiveAction, "call_tool")]
	return callsTool || m.entityTypes[toolHiveTool] || m.entityTypes[toolHiveClient] || m.hasPrefix(argPrefix)
}

func newToolHive(p *Policy) *toolHive {
	attributes := p.named.attributes
	g := &toolHive{
		policy: p, args: withPrefix(attributes, argPrefix), claims: withPrefix(attributes, claimPrefix, claimSetPrefix),
	}
	for uid, entity := range p.entities {
		g.groupsServers = g.groupsServers || uid.Type == toolHiveServer && entity.Parents.Len() > 0
	}
	return g
}

func isToolHiveAction(action types.EntityUID) bool {
	return action.Type == toolHiveAction && slices.Contains(toolHiveActions, action.ID)
}

// refuse lets pass what is known to be ToolHive's, which loads a rule with any action.
func (g *toolHive) refuse(action types.EntityUID) string {
	if g.policy.isToolHives || isToolHiveAction(action) {
		return ""
	}
	return `for ToolHive write action == Action::"call_tool", resource == Tool::"NAME", ` +
		`and for AgentCore action == AgentCore::Action::"NAME"`
}

func (g *toolHive) fill(r *request) {
	server, tool := r.target(func(tool string) bool {
		return g.policy.named.entities[types.NewEntityUID(toolHiveTool, types.String(tool))]
	})
	r.principal = g.client(r)
	r.action = party{uid: types.NewEntityUID(toolHiveAction, "call_tool"), attributes: callToolAttribute}
	r.resource = g.resource(r, server, tool)
}

func callToolAttribute(name types.String) (types.Value, bool) {
	return types.String("call_tool"), name == "operation"
}

func (g *toolHive) resource(r *request, server, tool string) party {
	resource := party{uid: types.NewEntityUID(toolHiveTool, types.String(tool)), replaced: true}
	annotated, listed := g.policy.standIn(resource.uid)
	resource.attributes = func(name types.String) (types.Value, bool) {
		switch {
		case name == "name":
			return types.String(tool), true
		case name == "operation":
			return types.String("call"), true
		case name == "feature":
			return types.String("tool"), true
		case strings.HasPrefix(string(name), argPrefix):
			return r.context().Get(name)
		case !slices.Contains(toolHints, name):
			return nil, false
		case listed:
			return annotated.Attributes.Get(name)
		}
		return noHints, true
	}
	if server != "" {
		resource.parents = []types.EntityUID{types.NewEntityUID(toolHiveServer, types.String(server))}
		return resource
	}
	resource.mayBeIn = func(group types.EntityUID, _ bool) string {
		if group.Type == toolHiveServer || g.groupsServers {
			return "the call's server was not recorded"
		}
		return ""
	}
	return resource
}

func (g *toolHive) context(r *request) types.Record {
	context := types.RecordMap{}
	for _, name := range g.claims {
		if value, found, _ := r.attribute(r.principal.uid, types.String(name)); found { // an entity has attributes
			context[types.String(name)] = value
		}
	}
	arguments, recorded := r.arguments()
	if !recorded {
		for _, name := range g.args {
			context[types.String(name)] = noArguments
		}
		return types.NewRecord(context)
	}
	last := map[string]gjson.Result{} // of a repeated key, as in ToolHive
	for key, value := range arguments.ForEach {
		last[key.Str] = value
	}
	for _, key := range slices.Sorted(maps.Keys(last)) {
		if value := last[key]; value.Type == gjson.JSON || value.Type == gjson.Null {
			context[types.String(argPrefix+key+presentSuffix)] = types.True
		} else if scalar := asToolHive(value, 0); scalar != nil {
			context[types.String(argPrefix+key)] = scalar
		}
	}
	return types.NewRecord(context)
}

func (*toolHive) tools(m mentions) []string { return m.ids(toolHiveTool) }

func (*toolHive) arguments(m mentions) []string {
	var names []string
	for _, name := range withPrefix(m.attributes, argPrefix) {
		names = append(names, strings.TrimSuffix(strings.TrimPrefix(name, argPrefix), presentSuffix))
	}
	return distinct(names)
}

func (g *toolHive) faults(r *rule) []string {
	faults := strangers(r, "ToolHive", []types.EntityType{toolHiveClient}, toolHiveResources)
	for _, action := range r.named.actions() {
		if !isToolHiveAction(action) {
			const message = `it never matches: ToolHive has no %s, and a tool call is Action::"call_tool"`
			return append(faults, fmt.Sprintf(message, action))
		}
	}
	for _, tool := range r.named.ids(toolHiveTool) {
		if strings.Contains(tool, "*") {
			faults = append(faults, fmt.Sprintf("the * in %q is no wildcard; write resource.name like %[1]q", tool))
		}
	}
	if comparesWithWholeNumber(r.whole) {
		faults = append(faults, "ToolHive passes every number as a decimal, so == 100 is false, and > 100 fails and "+
			`refuses the call; write arg_amount.greaterThan(decimal("100.0"))`)
	}
	for _, holder := range []string{"principal.", "resource.", "context."} {
		for _, name := range r.named.pathsUnder(holder) {
			if !isToolHiveAttribute(holder, name) {
				faults = append(faults, "ToolHive gives no "+holder+name+", whatever the entities say; "+
					"it has claim_NAME for claims and arg_NAME for arguments")
			}
		}
	}
	return faults
}

func isToolHiveAttribute(holder, name string) bool {
	isClaim := strings.HasPrefix(name, claimPrefix) || strings.HasPrefix(name, claimSetPrefix)
	switch holder {
	case "principal.":
		return isClaim
	case "context.":
		return isClaim || strings.HasPrefix(name, argPrefix)
	}
	return strings.HasPrefix(name, argPrefix) || slices.Contains(toolHints, types.String(name)) ||
		slices.Contains([]string{"name", "operation", "feature", "uri", "type"}, name)
}

// comparesWithWholeNumber finds a whole number that meets an argument or a claim.
func comparesWithWholeNumber(whole ast.IsNode) (found bool) {
	ast.Inspect(ast.NewNode(whole), func(node ast.IsNode) bool {
		switch node.(type) {
		case ast.NodeTypeAnd, ast.NodeTypeOr, ast.NodeTypeNot, ast.NodeTypeIfThenElse:
			return true
		}
		m := mentionsIn(ast.NewNode(node))
		found = found || m.hasWholeNumber && len(withPrefix(m.attributes, argPrefix, claimPrefix)) > 0
		return false
	})
	return found
}

func (*toolHive) traps(r *rule) (traps []string) {
	if !r.named.entityTypes[toolHiveTool] && !r.named.read["resource.name"] {
		traps = append(traps, unguarded(r, "context."+argPrefix, "resource."+argPrefix)...)
	}
	return traps
}

// warnings name the entities that ToolHive replaces with its own.
func (g *toolHive) warnings() []string {
	for uid, entity := range g.policy.entities {
		_, isDeployed := g.policy.deployed[uid]
		if uid.Type == toolHiveTool && (isDeployed || saysMoreThanHints(entity)) ||
			uid.Type == toolHiveClient && isDeployed {
			return []string{"ToolHive replaces the entities of the client and the called tool with its own, " +
				"so the attributes and parents that the policy gives them do not count; name them in the rules"}
		}
	}
	return nil
}

func saysMoreThanHints(tool types.Entity) bool {
	for name := range tool.Attributes.Keys() {
		if !slices.Contains(toolHints, name) {
			return true
		}
	}
	return tool.Parents.Len() > 0
}
