// Package schemas derives the published JSON Schemas from the code that reads and writes the formats.
package schemas

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

type schema = jsonschema.Schema

var formats = map[string]func() (*schema, error){
	"call":       callSchema,
	"policy":     policySchema,
	"report":     reportSchema,
	"thresholds": thresholdsSchema,
}

// All gives each schema's text by its file name.
func All() (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, derive := range formats {
		s, err := derive()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		s.Schema = "https://json-schema.org/draft/2020-12/schema"
		s.Title = "woulddeny " + name
		text, err := json.MarshalIndent(s, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files[name+".schema.json"] = append(text, '\n')
	}
	return files, nil
}

func policySchema() (*schema, error) {
	text, err := policy.Schema()
	if err != nil {
		return nil, err
	}
	s := new(schema)
	return s, json.Unmarshal(text, s)
}

func thresholdsSchema() (*schema, error) {
	check := closedObject("metric", map[string]*schema{
		"metric":    oneOf(metricname.All...),
		"max":       amount(),
		"min":       amount(),
		"tools":     texts(),
		"agents":    texts(),
		"otherwise": oneOf(metricname.All...),
	})
	file := closedObject("checks", map[string]*schema{
		"extends":     oneOf(append([]string{thresholds.None}, thresholds.Presets...)...),
		"denials":     oneOf("all", "new"),
		"weight":      oneOf("session", "call"),
		"confidence":  amount(),
		"unit":        oneOf("session", "call"),
		"min_samples": {Type: "integer"},
		"checks":      {Type: "array", Items: check},
		"accept":      texts(),
	})
	file.Required = nil // the preset has checks
	return file, nil
}

func callSchema() (*schema, error) {
	s, err := openSchemaOf[toolcall.Call]()
	if err != nil {
		return nil, err
	}
	s.Properties["label"] = oneOf(toolcall.Benign, toolcall.Harmful)
	s.Properties["status"] = oneOf(toolcall.StatusOK, toolcall.StatusToolError, toolcall.StatusProtocolError,
		toolcall.StatusBlocked, toolcall.StatusHeld, toolcall.StatusCancelled)
	s.Properties[toolcall.ClaimsField] = &schema{Type: "object"}
	turn, err := openSchemaOf[toolcall.Turn]()
	if err != nil {
		return nil, err
	}
	turn.Required = []string{"id"}
	s.Defs = map[string]*schema{"turn": turn}
	s.Properties["turn"] = &schema{Ref: "#/$defs/turn"}
	s.Properties["other_turns"] = &schema{Type: "array", Items: &schema{Ref: "#/$defs/turn"}}
	s.Properties[toolcall.QueryField], err = openSchemaOf[toolcall.Query]()
	return s, err
}

func reportSchema() (*schema, error) {
	value, err := jsonschema.For[thresholds.Value](nil)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"value", "low", "high"} {
		value.Properties[key] = &schema{Types: []string{"number", "null"}}
	}
	allowMoreFields(value)
	s, err := openSchemaOf[report.Result]()
	if err != nil {
		return nil, err
	}
	s.Defs = map[string]*schema{"value": value}
	return s, nil
}

// openSchemaOf describes a type's JSON, to which later versions and users may add fields.
func openSchemaOf[T any]() (*schema, error) {
	s, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*schema{
		reflect.TypeFor[toolcall.JSON]():      {},
		reflect.TypeFor[thresholds.Value]():   {Type: "object", Ref: "#/$defs/value"},
		reflect.TypeFor[thresholds.Verdict](): oneOf("go", "no-go", "inconclusive"),
		reflect.TypeFor[time.Time]():          {Types: []string{"string", "number"}},
	}})
	allowMoreFields(s)
	return s, err
}

func allowMoreFields(s *schema) {
	if s == nil {
		return
	}
	if s.Properties != nil {
		s.AdditionalProperties = nil
	}
	for _, property := range s.Properties {
		allowMoreFields(property)
	}
	allowMoreFields(s.Items)
	allowMoreFields(s.AdditionalProperties)
}

// closedObject admits the given keys only.
func closedObject(required string, properties map[string]*schema) *schema {
	nothing := &schema{Not: &schema{}}
	return &schema{Type: "object", Properties: properties, Required: []string{required}, AdditionalProperties: nothing}
}

// texts is one text or a list of them.
func texts() *schema {
	return &schema{Types: []string{"array", "string"}, Items: &schema{Type: "string"}}
}

// amount is a number, which may be written as text or as a percentage.
func amount() *schema {
	return &schema{Types: []string{"number", "string"}, Pattern: `^-?[\d.]+ ?%?$`}
}

func oneOf(words ...string) *schema {
	s := &schema{Type: "string"}
	for _, word := range words {
		s.Enum = append(s.Enum, word)
	}
	return s
}
