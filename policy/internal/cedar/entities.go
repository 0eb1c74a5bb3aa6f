package cedar

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/policy/engine"
)

const entitiesExample = `[{"uid": {"type": "Client", "id": "ann"}, "attrs": {}, "parents": []}]`

// readEntities reads Cedar's JSON format one entity at a time, so that a mistake has a line.
func (p *Policy) readEntities(t passage) error {
	if err := json.Unmarshal([]byte(t.text), new(json.RawMessage)); err != nil {
		offset := 0
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = int(syntax.Offset)
		}
		return t.errorAt(offset, "the entities are not valid JSON: %v; write them as in %s", err, entitiesExample)
	}
	decoder := json.NewDecoder(strings.NewReader(t.text))
	if opening, _ := decoder.Token(); opening != json.Delim('[') { // the text is valid
		return t.errorAt(0, "entities are a list, as in %s", entitiesExample)
	}
	for decoder.More() {
		var text json.RawMessage
		if err := decoder.Decode(&text); err != nil {
			return t.errorAt(int(decoder.InputOffset()), "%v", err)
		}
		if err := p.addEntity(text); err != nil {
			return t.errorAt(int(decoder.InputOffset())-len(text), "%v", err)
		}
	}
	return nil
}

func (p *Policy) addEntity(text []byte) error {
	const deepest = 32 // cedar-go reads each level again for each level around it
	if jsontree.Deeper(string(text), deepest) {
		return fmt.Errorf("the entity is nested more than %d deep; flatten it", deepest)
	}
	for key := range gjson.ParseBytes(text).Map() {
		if !slices.Contains([]string{"uid", "attrs", "parents", "tags"}, key) {
			return fmt.Errorf("an entity has uid, attrs, parents and tags, but no %q", key)
		}
	}
	var entity types.Entity
	if err := json.Unmarshal(text, &entity); err != nil {
		return fmt.Errorf("%w; an entity holds no null or fraction, and reads as in %s", err, entitiesExample)
	}
	if earlier, listed := p.entities[entity.UID]; listed && !earlier.Equal(entity) {
		return fmt.Errorf("%s is listed twice, differently; keep one", entity.UID)
	}
	p.entities[entity.UID] = entity
	return nil
}

// entityText does not depend on the order of keys, parents or members.
func entityText(e types.Entity) string {
	var parents []string
	for parent := range e.Parents.All() {
		parents = append(parents, parent.String())
	}
	return fmt.Sprintf("%s in %q %s tags %s", e.UID, distinct(parents), valueText(e.Attributes), valueText(e.Tags))
}

func valueText(value types.Value) string {
	var parts []string
	switch v := value.(type) {
	case types.Set:
		for member := range v.All() {
			parts = append(parts, valueText(member))
		}
		return "[" + strings.Join(distinct(parts), ", ") + "]"
	case types.Record:
		for key, member := range v.All() {
			parts = append(parts, fmt.Sprintf("%q: %s", key, valueText(member)))
		}
		return "{" + strings.Join(distinct(parts), ", ") + "}"
	}
	return string(value.MarshalCedar())
}

// compareEntities leaves the attributes out, since claims are often personal data.
func compareEntities(before, after types.EntityMap) []engine.Difference {
	var all []engine.Difference
	note := func(uid types.EntityUID, kind string) {
		all = append(all, engine.Difference{Rule: uid.String(), Kind: kind, Detail: "an entity"})
	}
	for uid, entity := range after {
		if earlier, listed := before[uid]; !listed {
			note(uid, "added")
		} else if !earlier.Equal(entity) {
			note(uid, "changed")
		}
	}
	for uid := range before {
		if _, listed := after[uid]; !listed {
			note(uid, "removed")
		}
	}
	slices.SortFunc(all, func(a, b engine.Difference) int { return strings.Compare(a.Rule, b.Rule) })
	return all
}
