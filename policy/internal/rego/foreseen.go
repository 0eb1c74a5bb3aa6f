package rego

import (
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// matchingWork is the worst case of a function that matches a pattern, in bytes read.
func matchingWork(function string, operands []*ast.Term) int {
	var pattern, text ast.String
	switch function {
	case "regex.match", "re_match", "regex.split", "regex.find_n", "regex.find_all_string_submatch_n",
		"regex.template_match", "regex.globs_match":
		pattern, _ = operands[0].Value.(ast.String)
		text, _ = operands[1].Value.(ast.String)
	case "regex.replace", "indexof", "indexof_n":
		pattern, _ = operands[1].Value.(ast.String)
		text, _ = operands[0].Value.(ast.String)
	case "regex.is_valid":
		pattern, _ = operands[0].Value.(ast.String)
	case "glob.match":
		pattern, _ = operands[0].Value.(ast.String)
		text, _ = operands[2].Value.(ast.String)
	default:
		return 0
	}
	states := len(pattern)
	if strings.Contains(string(pattern), "{") {
		states = max(states, engine.RegexpSize(string(pattern)))
	}
	const toCompile = 2000 // a state takes as long to make as to pass so many bytes
	return states * (len(text) + toCompile*min(1, states/toCompile))
}

// wideVerb finds a format that pads widely, or that can print one operand many times.
var wideVerb = regexp.MustCompile(`%[-+# 0-9.]*(\d{4}|[*\[])`)

// foreseen bounds the size of a result that can be far larger than the operands, before the memory is taken.
func foreseen(function string, operands []*ast.Term) float64 {
	size := func(i int) float64 {
		left := math.MaxInt
		charge(&left, operands[i])
		return float64(math.MaxInt - left)
	}
	number := func(i int) float64 {
		n, _ := operands[i].Value.(ast.Number)
		f, _ := strconv.ParseFloat(string(n), 64) // the function itself reports a wrong type
		return f
	}
	text := func(i int) string {
		s, _ := operands[i].Value.(ast.String)
		return string(s)
	}
	switch function {
	case "numbers.range":
		return math.Abs(number(1)-number(0)) * valueSize
	case "numbers.range_step":
		return math.Abs(number(1)-number(0)) / max(1, number(2)) * valueSize
	case "net.cidr_expand":
		if network, err := netip.ParsePrefix(text(0)); err == nil {
			return math.Exp2(float64(network.Addr().BitLen()-network.Bits())) * valueSize
		}
	case "mul": // its time grows faster than its result
		return size(0) * size(1) / valueSize
	case "bits.lsh":
		return number(1)
	case "concat":
		return float64(len(text(0))) * size(1) / valueSize
	case "replace":
		return float64(strings.Count(text(0), text(1))) * float64(len(text(2)))
	case "regex.replace":
		return float64(len(text(0))) * float64(len(text(2))) / valueSize
	case "strings.replace_n":
		return float64(len(text(1))) * size(0) / valueSize / valueSize
	case "sprintf":
		const widest = 1e6 // what Go's fmt accepts
		if wide := len(wideVerb.FindAllStringIndex(text(0), -1)); wide > 0 {
			return float64(wide) * (widest + size(1))
		}
	}
	return 0
}
