package rego

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

const unbounded = "its time and memory cannot be bounded; write the test with other functions"

// refusals say why a policy may not call a function. A name that ends in a dot stands for all that start so.
var refusals = map[string]string{
	"json.match_schema":  "a schema can refer to files and the network; test the fields one by one",
	"json.verify_schema": "a schema can refer to files and the network; test the fields one by one",

	"crypto.x509.parse_and_verify_certificates":              "it reads the clock",
	"crypto.x509.parse_and_verify_certificates_with_options": "it reads the clock",

	"opa.runtime": "it reads the environment; put those values in a data file",

	"graph.reachable_paths":     unbounded,
	"graphql.":                  unbounded,
	"json.marshal_with_options": unbounded,
	"json.patch":                unbounded,
	"rego.parse_module":         unbounded,
	"strings.render_template":   unbounded,
}

// refusal is empty for a function that a policy may call.
func refusal(function *ast.Builtin) string {
	family, _, _ := strings.Cut(function.Name, ".")
	return cmp.Or(refusals[function.Name], refusals[family+"."])
}

// capabilities are OPA's, without the refused functions.
func capabilities() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.AllowNet = []string{}
	allowed.Builtins = slices.DeleteFunc(allowed.Builtins, func(b *ast.Builtin) bool { return refusal(b) != "" })
	return allowed
}

// findRefused explains the first mention of a refused function.
func findRefused(modules map[string]*ast.Module) error {
	var err error
	for _, file := range slices.Sorted(maps.Keys(modules)) {
		ast.WalkTerms(modules[file], func(term *ast.Term) bool {
			if ref, ok := term.Value.(ast.Ref); ok && err == nil && term.Location != nil {
				if function := ast.BuiltinMap[ref.String()]; function != nil && refusal(function) != "" {
					err = errorAt(term.Location, "a policy cannot call %s: %s", function.Name, refusal(function))
				}
			}
			return err != nil
		})
	}
	return err
}
