//go:build interop

package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

const opaSettings = `
services:
  woulddeny: {url: "http://%s/v1/opa", credentials: {bearer: {token: sender}}}
decision_logs: {service: woulddeny, reporting: {min_delay_seconds: 1, max_delay_seconds: 1}}
nd_builtin_cache: true
`

// opaPolicies each deny some of the generated calls. Rule is the one that the gateway asks for.
var opaPolicies = map[string]struct{ rule, rego, data, mask string }{
	"boolean": {rule: "allow", rego: `default allow := false
allow if input.params.arguments.amount < 500`},
	"undefined": {rule: "allow", rego: `allow if input.params.name != "pay"`},
	"digits":    {rule: "allow", rego: `allow if input.params.arguments.account == 9007199254740993`},
	"deny set": {rule: "deny", rego: `deny contains "BIG" if input.params.arguments.amount > 500
deny contains sprintf("%s may not", [input.user]) if input.user == "bo"`},
	"word": {rule: "outcome", rego: `outcome := "deny" if input.params.name == "wipe"
else := "ask" if input.params.arguments.amount > 500
else := "allow"`},
	"object": {rule: "result", rego: `result := {"allowed": input.user != "bo", "http_status": 403}`},
	"entrypoint": {rule: "decision", rego: `allow if input.user != "bo"
# METADATA
# entrypoint: true
decision := {"allow": false} if input.params.name == "wipe"
else := {"allow": true} if allow
else := {"allow": false}`},
	"bundle": {
		rule: "allow", rego: `allow if input.params.name in data.grants[input.user]`,
		data: `{"grants": {"ann": ["pay", "read"], "bo": ["read"]}}`,
	},
	"time": {rule: "allow", rego: `allow if time.now_ns() < time.parse_rfc3339_ns(input.expires)`},
	"token": {rule: "allow", rego: `allow if {
	[_, claims, _] := io.jwt.decode(trim_prefix(input.headers.authorization, "Bearer "))
	claims.sub == "ann"
}`},
	"masked": {
		rule: "allow", rego: `allow if input.params.arguments.amount < 500`,
		mask: `mask contains "/input/expires"
mask contains {"op": "upsert", "path": "/input/params/arguments/account", "value": "hidden"}`,
	},
}

func TestInteropTheReplayRepeatsWhatOPAUploads(t *testing.T) {
	const calls = 200
	for name, p := range opaPolicies {
		t.Run(name, func(t *testing.T) {
			bundle := t.TempDir()
			files := map[string]string{"gate.rego": "package gate\n" + p.rego}
			if p.data != "" {
				files["data.json"] = p.data
			}
			if p.mask != "" {
				files["mask.rego"] = "package system.log\n" + p.mask
			}
			for file, text := range files {
				testkit.OK(t, os.WriteFile(filepath.Join(bundle, file), []byte(text+"\n"), 0o600))
			}
			s := startServe(t, "--baseline", "recorded", "--candidate", bundle,
				"--token", "reader", "--ingest-token", "sender")
			s.token = "reader"
			opa := &served{address: freeAddress(t)}
			opa.daemon = startDaemon(t, "opa", "run", "--server", "--skip-version-check", "--addr", opa.address,
				"--config-file", testkit.File(t, "opa.yaml", fmt.Sprintf(opaSettings, s.address)), "--bundle", bundle)
			eventually(t, "OPA is healthy", func() bool { return opa.answers("GET", "/health", "") })

			random, answers := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
			for range calls {
				status, body := opa.request("POST", "/v1/data/gate/"+p.rule, generatedQuery(random))
				if status != http.StatusOK {
					t.Fatalf("OPA answered %d: %s", status, body)
				}
				answers[gjson.Get(body, "result").Raw] = true
			}
			s.await("/v1/verdict", "calls", strconv.Itoa(calls))
			_, report := s.request("GET", "/v1/report?format=json", "")
			parity := gjson.Get(report, "candidates.0.metrics.parity_mismatch_rate")
			if parity.Get("total").Int() != calls || parity.Get("count").Int() != 0 || len(answers) < 2 {
				t.Errorf("OPA gave %d kinds of answer, and the replay differs on %s; undecided: %s", len(answers),
					parity.Get("[count,total]"), gjson.Get(report, "candidates.0.undecided"))
			}
		})
	}
}

func generatedQuery(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	user := pick("ann", "bo", "zoë")
	token := encode(`{"alg":"HS256"}`) + "." + encode(`{"sub":"`+user+`"}`) + "." + encode("signature")
	return fmt.Sprintf(`{"input": {"user": %q, "expires": %q, "headers": {"authorization": "Bearer %s"},
		"params": {"name": %q, "arguments": {"amount": %d.5, "account": %s}}}}`,
		user, pick("2001-01-01T00:00:00Z", "2201-01-01T00:00:00Z"), token,
		pick("read", "pay", "wipe"), random.IntN(1000), pick("9007199254740992", "9007199254740993"))
}
