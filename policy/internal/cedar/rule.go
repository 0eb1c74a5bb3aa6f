package cedar

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	cedargo "github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/types"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/logic"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A rule is one permit or forbid, which Cedar calls a policy.
type rule struct {
	engine.Rule
	tree  *ast.Policy
	named mentions
	// whole is the scope and the conditions as one node, of which condition and formula are other forms.
	whole     ast.IsNode
	condition expression
	formula   logic.Formula
	// scope is the part of the condition that is about the action and the resource alone.
	scope expression
	// server is the only one that the rule is for, if the policy has several.
	server string
}

// newRule names a rule by its @id, or else as Cedar does, by its position.
func newRule(parsed *cedargo.Policy, position int) *rule {
	r := &rule{tree: (*ast.Policy)(parsed.AST())}
	r.ID = cmp.Or(string(parsed.Annotations()["id"]), "policy"+strconv.Itoa(position))
	r.Action = toolcall.Deny
	if parsed.Effect() == cedargo.Permit {
		r.Action = toolcall.Allow
	}
	r.tree.Annotations = nil
	var lines []string
	for line := range strings.Lines(string(parsed.MarshalCedar())) {
		lines = append(lines, strings.TrimSpace(line))
	}
	r.Text = strings.Join(lines, " ")

	whole := eval.PolicyToNode(r.tree)
	r.named = mentionsIn(whole)
	r.Constants = distinct(r.named.constants)
	r.whole, r.formula = whole.AsIsNode(), formulaOf(whole.AsIsNode())
	return r
}

func (r *rule) forbids() bool { return r.Action == toolcall.Deny }

// mentions are the names and values in the text of rules.
type mentions struct {
	entities    map[types.EntityUID]bool
	entityTypes map[types.EntityType]bool
	// groups are the entities that stand alone after `in`.
	groups map[types.EntityUID]bool
	// attributes are the last names of the paths, whatever they are read from.
	attributes map[string]bool
	// read and tested are paths, such as context.input.amount, whose value is taken or that `has` asks about.
	read, tested map[string]bool
	constants    []string
	// tags are those that are named outright.
	tags             []string
	usesTags         bool
	hasWholeNumber   bool
	usesContextWhole bool
}

func newMentions() mentions {
	return mentions{
		entities: map[types.EntityUID]bool{}, entityTypes: map[types.EntityType]bool{},
		groups:     map[types.EntityUID]bool{},
		attributes: map[string]bool{}, read: map[string]bool{}, tested: map[string]bool{},
	}
}

func mentionsIn(whole ast.Node) mentions {
	m := newMentions()
	ast.Inspect(whole, func(node ast.IsNode) bool {
		switch n := node.(type) {
		case ast.NodeValue:
			m.addValue(n.Value)
		case ast.NodeTypeIn:
			literal, _ := n.Right.(ast.NodeValue)
			if group, ok := literal.Value.(types.EntityUID); ok {
				m.groups[group] = true
			}
		case ast.NodeTypeIs:
			m.entityTypes[n.EntityType] = true
		case ast.NodeTypeIsIn:
			m.entityTypes[n.EntityType] = true
		case ast.NodeTypeVariable:
			m.usesContextWhole = m.usesContextWhole || n.Name == "context"
		case ast.NodeTypeAccess:
			return m.addPath(m.read, n.StrOpNode)
		case ast.NodeTypeHas:
			return m.addPath(m.tested, n.StrOpNode)
		case ast.NodeTypeHasTag:
			m.tested[tagPath(n.BinaryNode)] = true
			m.addTag(n.Right)
		case ast.NodeTypeGetTag:
			m.addTag(n.Right)
		}
		return true
	})
	delete(m.read, "")
	delete(m.tested, "")
	return m
}

// addPath reports whether there is more to see in what the attribute is read from.
func (m *mentions) addPath(paths map[string]bool, n ast.StrOpNode) bool {
	m.attributes[string(n.Value)] = true
	paths[attributePath(n)] = true
	_, fromVariable := n.Arg.(ast.NodeTypeVariable)
	return !fromVariable
}

func (m *mentions) addTag(name ast.IsNode) {
	m.usesTags = true
	literal, _ := name.(ast.NodeValue)
	if tag, ok := literal.Value.(types.String); ok {
		m.tags = append(m.tags, string(tag))
	}
}

func (m *mentions) addValue(value types.Value) {
	switch v := value.(type) {
	case types.EntityUID:
		m.entities[v], m.entityTypes[v.Type] = true, true
	case types.Set:
		for member := range v.All() {
			m.addValue(member)
		}
	case types.Long:
		m.constants, m.hasWholeNumber = append(m.constants, v.String()), true
	case types.String:
		m.constants = append(m.constants, string(v))
	}
}

// add takes in another rule's names.
func (m *mentions) add(other mentions) {
	maps.Copy(m.entities, other.entities)
	maps.Copy(m.entityTypes, other.entityTypes)
	maps.Copy(m.attributes, other.attributes)
	maps.Copy(m.read, other.read)
	maps.Copy(m.tested, other.tested)
	m.usesTags = m.usesTags || other.usesTags
	m.usesContextWhole = m.usesContextWhole || other.usesContextWhole
}

// ids lists the entities of one type.
func (m mentions) ids(entityType types.EntityType) []string {
	var ids []string
	for uid := range m.entities {
		if uid.Type == entityType {
			ids = append(ids, string(uid.ID))
		}
	}
	return distinct(ids)
}

func (m mentions) actions() []types.EntityUID {
	var all []types.EntityUID
	for uid := range m.entities {
		if uid.Type == "Action" || strings.HasSuffix(string(uid.Type), "::Action") {
			all = append(all, uid)
		}
	}
	slices.SortFunc(all, func(a, b types.EntityUID) int { return strings.Compare(a.String(), b.String()) })
	return all
}

func (m mentions) mentionsPath(path string) bool { return m.read[path] || m.tested[path] }

// pathsUnder are the paths with the prefix, without it.
func (m mentions) pathsUnder(prefix string) (paths []string) {
	for _, path := range slices.Concat(withPrefix(m.read, prefix), withPrefix(m.tested, prefix)) {
		paths = append(paths, strings.TrimPrefix(path, prefix))
	}
	return distinct(paths)
}

func (m mentions) hasPrefix(prefix string) bool { return len(withPrefix(m.attributes, prefix)) > 0 }

func withPrefix(names map[string]bool, prefixes ...string) []string {
	var found []string
	for name := range names {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			found = append(found, name)
		}
	}
	return distinct(found)
}

// PathOf is empty unless the node is a variable or a chain of attributes of one.
func PathOf(node ast.IsNode) string {
	switch n := node.(type) {
	case ast.NodeTypeVariable:
		return string(n.Name)
	case ast.NodeTypeAccess:
		return attributePath(n.StrOpNode)
	}
	return ""
}

func attributePath(n ast.StrOpNode) string {
	if base := PathOf(n.Arg); base != "" {
		return base + "." + string(n.Value)
	}
	return ""
}

func tagPath(n ast.BinaryNode) string {
	if tag, isLiteral := n.Right.(ast.NodeValue); isLiteral && PathOf(n.Left) != "" {
		return PathOf(n.Left) + ".getTag(" + string(tag.Value.MarshalCedar()) + ")"
	}
	return ""
}
