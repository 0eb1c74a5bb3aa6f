package cedar

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
)

const mappingKey = "cedar_request"

// A mapping is the user's own way to put a call to Cedar, for rules with any other schema.
type mapping struct {
	policy                      *Policy
	principal, action, resource partyMapping
	contextFields               recordMapping
	// text is the file's meaning, and variables are those that its expressions read.
	text      string
	variables map[string]bool
}

type partyMapping struct {
	entityType types.EntityType
	id         *formula
	attributes recordMapping
	// parents give lists of IDs, by their type.
	parents map[types.EntityType]*formula
}

// A recordMapping has a formula for each attribute, or one for the whole record.
type recordMapping struct {
	whole  *formula
	fields map[types.String]*formula
}

func (p *Policy) readMapping(source engine.Source) error {
	file, err := yamlfile.Parse(source.File, source.Text)
	if err != nil {
		return err
	}
	root := file.Root.Map(mappingKey).Need(mappingKey)
	if p.mapping != nil {
		root.Fail("a policy has one %s; keep one", mappingKey)
	}
	fields := root.Map("principal", "action", "resource", "context")
	m := &mapping{policy: p, text: root.JSON(), variables: map[string]bool{}}
	m.principal = m.readParty(fields.Need("principal"))
	m.action = m.readParty(fields.Need("action"))
	m.resource = m.readParty(fields.Need("resource"))
	m.contextFields = m.readRecord(fields.Get("context"))
	p.mapping = m
	return file.Err()
}

func (m *mapping) readParty(n yamlfile.Node) partyMapping {
	fields := n.Map("type", "id", "attrs", "parents")
	party := partyMapping{
		entityType: types.EntityType(fields.Need("type").Text("")), id: compileFormula(fields.Need("id"), m.variables),
		attributes: m.readRecord(fields.Get("attrs")), parents: map[types.EntityType]*formula{},
	}
	for _, entry := range fields.Get("parents").Entries() {
		party.parents[types.EntityType(entry.Name())] = compileFormula(entry, m.variables)
	}
	return party
}

func (m *mapping) readRecord(n yamlfile.Node) recordMapping {
	if !n.Absent() && !n.IsMap() {
		return recordMapping{whole: compileFormula(n, m.variables)}
	}
	record := recordMapping{fields: map[types.String]*formula{}}
	for _, entry := range n.Entries() {
		record.fields[types.String(entry.Name())] = compileFormula(entry, m.variables)
	}
	return record
}

func (m *mapping) refuse(action types.EntityUID) string {
	if action.Type == m.action.entityType {
		return ""
	}
	return fmt.Sprintf("%s gives actions the type %s", mappingKey, m.action.entityType)
}

func (m *mapping) fill(r *request) {
	r.principal, r.action, r.resource = m.party(r, m.principal), m.party(r, m.action), m.party(r, m.resource)
}

func (m *mapping) party(r *request, from partyMapping) party {
	p := party{uid: types.NewEntityUID(from.entityType, unrecordedID)}
	id, isKnown := from.id.value(r).(types.String)
	if isKnown {
		p.uid.ID = id
	}
	unsure := "" // why the groups are not known
	for parentType, f := range from.parents {
		value := f.value(r)
		ids, isSet := value.(types.Set)
		if !isSet && value != nil {
			ids = types.NewSet(value)
		}
		for member := range ids.All() {
			if parent, ok := member.(types.String); ok {
				p.parents = append(p.parents, types.NewEntityUID(parentType, parent))
			} else {
				unsure = mappingKey + " gives no list of texts for the call's parents"
			}
		}
	}
	if !isKnown {
		unsure, p.tagsUnknown = string(from.id.failure.ID), true
	}
	p.mayBeIn = func(types.EntityUID, bool) string { return unsure }
	p.attributes = func(name types.String) (types.Value, bool) {
		value := from.attributes.get(r, name)
		if value == nil && !isKnown {
			value = from.id.failure
		}
		return value, value != nil
	}
	return p
}

// get is nil if the record has no such attribute.
func (m recordMapping) get(r *request, name types.String) types.Value {
	if f := m.fields[name]; f != nil {
		return f.value(r)
	}
	if m.whole == nil {
		return nil
	}
	record, ok := m.whole.value(r).(types.Record)
	if !ok {
		return m.whole.failure
	}
	value, _ := record.Get(name)
	return value
}

func (m *mapping) context(r *request) types.Record {
	context := types.RecordMap{}
	if whole := m.contextFields.whole; whole != nil {
		if record, ok := whole.value(r).(types.Record); ok {
			return record
		}
		context[unrecordedID] = whole.failure // for a rule that compares the whole context
		for name := range m.policy.named.attributes {
			context[types.String(name)] = whole.failure
		}
	}
	for name, f := range m.contextFields.fields {
		if value := f.value(r); value != nil {
			context[name] = value
		}
	}
	return types.NewRecord(context)
}

func (m *mapping) tools(named mentions) (tools []string) {
	for _, party := range []partyMapping{m.principal, m.action, m.resource} {
		if party.id.text != "tool" {
			continue
		}
		for _, id := range named.ids(party.entityType) {
			if !named.groups[types.NewEntityUID(party.entityType, types.String(id))] {
				tools = append(tools, id)
			}
		}
	}
	return tools
}

func (m *mapping) arguments(named mentions) (names []string) {
	if whole := m.contextFields.whole; whole != nil && whole.text == "args" {
		names = named.pathsUnder("context.")
	}
	for name, f := range m.contextFields.fields {
		if f.text == "args" {
			names = append(names, named.pathsUnder("context."+string(name)+".")...)
		}
	}
	return distinct(names)
}

func (*mapping) claimsRead(mentions) [][]string { return nil }

func (m *mapping) faults(r *rule) []string {
	faults := strangers(r, mappingKey,
		[]types.EntityType{m.principal.entityType}, []types.EntityType{m.resource.entityType})
	for _, path := range r.named.pathsUnder("context.") {
		if m.contextFields.whole == nil && !strings.Contains(path, ".") &&
			m.contextFields.fields[types.String(path)] == nil {
			faults = append(faults, mappingKey+" gives no context."+path)
		}
	}
	return faults
}

func (*mapping) traps(*rule) []string { return nil }

func (*mapping) warnings() []string { return nil }

// starterMapping guesses from the rules what a request looks like.
func (p *Policy) starterMapping(action types.EntityType) string {
	principal, resource := types.EntityType(""), types.EntityType("")
	for _, r := range slices.Backward(p.rules) {
		principal, resource = cmp.Or(typeOf(r.tree.Principal), principal), cmp.Or(typeOf(r.tree.Resource), resource)
	}
	context := "args"
	if p.named.mentionsPath(inputPath) {
		context = "{input: args}"
	}
	return fmt.Sprintf(`For any other schema, save this as request.yaml, adjust its CEL expressions, and name it
after the policy, with a comma between:

%s:
  principal: {type: %q, id: principal}
  action: {type: %q, id: tool}
  resource: {type: %q, id: server}
  context: %s`, mappingKey, cmp.Or(principal, "User"), action, cmp.Or(resource, "Server"), context)
}
