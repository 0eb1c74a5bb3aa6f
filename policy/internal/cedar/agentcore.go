package cedar

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/tidwall/gjson"
)

const (
	agentCoreNamespace                  = "AgentCore::"
	oauthUser          types.EntityType = agentCoreNamespace + "OAuthUser"
	iamEntity          types.EntityType = agentCoreNamespace + "IamEntity"
	agentCoreAction    types.EntityType = agentCoreNamespace + "Action"
	agentCoreGateway   types.EntityType = agentCoreNamespace + "Gateway"

	// targetSeparator joins a gateway's target, which is a server behind it, and one of its tools.
	targetSeparator = "___"
	inputPath       = "context.input"
)

// everyTool are the action groups that hold all tools.
var everyTool = []string{"CallTool", "Mcp"}

// agentCore makes the tool the action, the gateway the resource, and the arguments context.input.
type agentCore struct {
	policy   *Policy
	gateways []string
	// actions are those that rules or entities name, and targets has their targets by tool.
	actions map[string]bool
	named   []string
	targets map[string][]string
	// listedGroups are the parents of the entities, whose members are therefore known.
	listedGroups map[types.EntityUID]bool
}

func isForAgentCore(m mentions) bool {
	for entityType := range m.entityTypes {
		if strings.HasPrefix(string(entityType), agentCoreNamespace) {
			return true
		}
	}
	return m.mentionsPath(inputPath) || m.mentionsPath("context.system")
}

func newAgentCore(p *Policy) *agentCore {
	g := &agentCore{
		policy: p, gateways: p.named.ids(agentCoreGateway), actions: map[string]bool{}, targets: map[string][]string{},
		listedGroups: map[types.EntityUID]bool{},
	}
	actions := p.named.ids(agentCoreAction)
	for uid, entity := range p.entities {
		for parent := range entity.Parents.All() {
			g.listedGroups[parent] = true
		}
		if uid.Type == agentCoreAction {
			actions = append(actions, string(uid.ID))
		}
	}
	g.named = distinct(actions)
	for _, action := range g.named {
		g.actions[action] = true
		if target, tool, found := strings.Cut(action, targetSeparator); found {
			g.targets[tool] = append(g.targets[tool], target)
		}
	}
	return g
}

func (*agentCore) refuse(action types.EntityUID) string {
	if action.Type == agentCoreAction {
		return ""
	}
	return `the policy is for AgentCore, which writes a tool as AgentCore::Action::"Target___tool"`
}

func (g *agentCore) fill(r *request) {
	server, tool := r.target(func(tool string) bool { return g.actions[tool] })
	r.principal, r.action, r.resource = g.principal(r), g.action(server, tool), g.resource(server)
}

// principal has the type that the gateway's way to authenticate gives it. Only an ARN, or the rules, tell which.
func (g *agentCore) principal(r *request) party {
	named, id := g.policy.named.entityTypes, r.subject()
	switch {
	case strings.HasPrefix(id, "arn:"):
		return g.policy.newPrincipal(iamEntity, withoutRoleSession(id), "id")
	case named[iamEntity] && !named[oauthUser]:
		return g.policy.newPrincipal(iamEntity, "", "id")
	case named[iamEntity] && id == "":
		return party{uid: noPrincipal}
	}
	user := g.policy.newPrincipal(oauthUser, id, "id")
	if g.policy.named.usesTags {
		user.tags = new(tagsOf(r.claims(), g.policy.entities[user.uid]))
		user.tagsUnknown = user.tagsUnknown && !r.claims().Exists()
	}
	return user
}

// withoutRoleSession cuts an assumed role's ARN after the role's name.
func withoutRoleSession(arn string) string {
	account, session, isAssumed := strings.Cut(arn, ":assumed-role/")
	if !isAssumed {
		return arn
	}
	role, _, _ := strings.Cut(session, "/")
	return account + ":assumed-role/" + role
}

// tagsOf makes a text of each claim. The listed entity stands in for claims that were not recorded.
func tagsOf(claims gjson.Result, listed types.Entity) types.Record {
	if !claims.Exists() {
		written, _ := listed.Tags.MarshalJSON() // it was read from JSON
		claims = gjson.ParseBytes(written)
	}
	tags := types.RecordMap{}
	for name, claim := range claims.ForEach {
		text := claim.Str
		if claim.Type != gjson.String {
			text = claim.Get("@ugly").Raw
		}
		tags[types.String(name.Str)] = types.String(text)
	}
	return types.NewRecord(tags)
}

func (*agentCore) claimsRead(m mentions) (all [][]string) {
	for _, tag := range distinct(m.tags) {
		all = append(all, []string{tag})
	}
	return all
}

// action puts the target before the name of a tool that was recorded without it, as behind the gateway.
func (g *agentCore) action(server, tool string) party {
	target, _, hasTarget := strings.Cut(tool, targetSeparator)
	if !hasTarget {
		target = g.targetOf(server)
		candidates := g.targets[tool]
		at := slices.IndexFunc(candidates, func(t string) bool { return strings.EqualFold(t, server) })
		switch {
		case at >= 0 || server == "" && len(candidates) == 1 && !g.actions[tool]:
			target = candidates[max(at, 0)]
			tool = target + targetSeparator + tool
		case len(candidates) > 0 && !g.actions[tool]:
			const why = "the call's server is none of the targets under which the rules name its tool"
			return party{uid: types.NewEntityUID(unrecordedType, why)}
		}
	}
	action := party{uid: types.NewEntityUID(agentCoreAction, types.String(tool))}
	for _, group := range append([]string{target}, everyTool...) {
		action.parents = append(action.parents, types.NewEntityUID(agentCoreAction, types.String(group)))
	}
	if target == "" {
		action.mayBeIn = g.mayBeTarget
	}
	return action
}

// targetOf spells a server's name as the rules do.
func (g *agentCore) targetOf(server string) string {
	at := slices.IndexFunc(g.named, func(action string) bool { return strings.EqualFold(action, server) })
	if at < 0 || g.actions[server] {
		return server
	}
	return g.named[at]
}

// mayBeTarget takes `action in X` for a target, and `action in [X, Y]` for a list of tools.
func (g *agentCore) mayBeTarget(group types.EntityUID, alone bool) string {
	if !alone || strings.Contains(string(group.ID), targetSeparator) || g.listedGroups[group] {
		return ""
	}
	return "the call's target was not recorded"
}

// resource takes all traffic for that of the one gateway that the rules name. Among several, the server decides.
func (g *agentCore) resource(server string) party {
	for _, arn := range g.gateways {
		if len(g.gateways) == 1 || server == arn || server == path.Base(arn) {
			return party{uid: types.NewEntityUID(agentCoreGateway, types.String(arn))}
		}
	}
	return party{
		uid:     types.NewEntityUID(agentCoreGateway, unrecordedID),
		mayBeIn: func(types.EntityUID, bool) string { return "the call's server is none of the gateways in the rules" },
	}
}

func (*agentCore) context(r *request) types.Record {
	var input, now types.Value = noArguments, noTime
	if arguments, recorded := r.arguments(); recorded {
		input = fromJSON(arguments)
	}
	if !r.call.Time.IsZero() {
		now = types.NewDatetime(r.call.Time)
	}
	return types.NewRecord(types.RecordMap{"input": input, "system": types.NewRecord(types.RecordMap{"now": now})})
}

// tools match with or without the target, as the traffic may have either.
func (*agentCore) tools(m mentions) []string {
	var tools []string
	for _, action := range m.ids(agentCoreAction) {
		_, tool, hasTarget := strings.Cut(action, targetSeparator)
		isGroup := m.groups[types.NewEntityUID(agentCoreAction, types.String(action))]
		switch {
		case hasTarget:
			tools = append(tools, "*"+tool)
		case !isGroup && !slices.Contains(everyTool, action):
			tools = append(tools, action)
		}
	}
	return distinct(tools)
}

func (*agentCore) arguments(m mentions) []string { return m.pathsUnder(inputPath + ".") }

func (*agentCore) faults(r *rule) []string {
	faults := strangers(r, "AgentCore", []types.EntityType{oauthUser, iamEntity}, []types.EntityType{agentCoreGateway})
	for _, action := range r.named.ids(agentCoreAction) {
		if strings.Contains(action, "*") {
			const message = "the * in %q is no wildcard; list the tools, or name their target with `in`"
			faults = append(faults, fmt.Sprintf(message, action))
		}
	}
	for _, read := range slices.Concat(withPrefix(r.named.read, "context."), withPrefix(r.named.tested, "context.")) {
		if !strings.HasPrefix(read+".", inputPath+".") && !strings.HasPrefix(read+".", "context.system.") {
			faults = append(faults, "AgentCore has no "+read+"; a tool's arguments are under context.input")
		}
	}
	return distinct(faults)
}

func (*agentCore) traps(r *rule) []string {
	if len(r.named.ids(agentCoreAction)) == 0 {
		return unguarded(r, inputPath+".")
	}
	if _, namesGateway := r.tree.Resource.(ast.ScopeTypeEq); !namesGateway && len(r.Tools) > 0 {
		return []string{`AgentCore refuses a rule for a tool unless it has resource == AgentCore::Gateway::"ARN"`}
	}
	return nil
}

func (*agentCore) warnings() []string { return nil }
