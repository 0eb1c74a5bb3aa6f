package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/woulddeny/woulddeny/internal/mask/detect"
	"github.com/woulddeny/woulddeny/toolcall"
)

// benchPolicyInRego has the bench policy's list and patterns. It leaves out the budget, which needs a session's state.
func benchPolicyInRego() string {
	tables := detect.Builtin()
	var patterns []string
	for _, category := range tables.PII {
		patterns = append(patterns, strings.ReplaceAll(category.Pattern.String(), "(?a:", "(?:"))
	}
	for _, secret := range tables.Secrets {
		patterns = append(patterns, secret.String())
	}
	for _, injection := range tables.Injection {
		patterns = append(patterns, injection.Pattern.String())
	}
	list, _ := json.Marshal(patterns)
	return fmt.Sprintf(`package bench
default deny := false
deny if startswith(input.tool, "delete_")
deny if input.tool in {"rm", "rmdir"}
deny if {
	text := json.marshal(input.arguments)
	some pattern in %s
	regex.match(pattern, text)
}`, list)
}

// decideWithOPA is the peer: OPA in its fastest form, as a library with a prepared query, on every core.
// It only decides a file's calls, and prints how many it denies.
func decideWithOPA() {
	ctx := context.Background()
	query, err := rego.New(rego.Query("data.bench.deny"), rego.Module("bench.rego", benchPolicyInRego())).
		PrepareForEval(ctx)
	if err != nil {
		log.Fatal(err)
	}
	file, err := os.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	lines := make(chan string, 1024)
	var denied atomic.Int64
	var deciders sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		deciders.Go(func() {
			for line := range lines {
				call, err := ast.ValueFromReader(strings.NewReader(line))
				if err != nil {
					log.Fatal(err)
				}
				results, err := query.Eval(ctx, rego.EvalParsedInput(call))
				if err != nil {
					log.Fatal(err)
				}
				if results.Allowed() { // the query is true
					denied.Add(1)
				}
			}
		})
	}
	scanner := bufio.NewScanner(file)
	scanner.Buffer(nil, toolcall.MaxSize)
	for scanner.Scan() {
		lines <- scanner.Text()
	}
	close(lines)
	deciders.Wait()
	if err := scanner.Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(denied.Load())
}
