package claude

import (
	"testing"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func sandboxIn(file, keys string) engine.Source {
	return engine.Source{File: file, Text: `{"sandbox": {"enabled": true, ` + keys + `}}`}
}

const hostLists = `"allowedDomains": ["*.a.test", "b.test:8443"], "deniedDomains": ["x.a.test"]`

func TestTheSandboxDecidesOnTheHostsThatACommandNames(t *testing.T) {
	expected{
		toolcall.Allow: {
			"Bash curl https://api.a.test/$ID", "Bash curl https://b.test:8443/", "Bash npm install",
			"Bash curl -so out.json -e https://c.test api.a.test", "Bash echo https://c.test", "Bash curl $URL",
			"Bash curl localhost:3000", "Bash git commit -m https://c.test",
		},
		toolcall.Ask: {
			"Bash curl https://a.test", "Bash curl https://b.test", "Bash wget -q c.test/x",
			"Bash curl https://nota.test",
			"Bash git -C lib clone git@c.test:x.git", "Bash curl https://api.a.test@c.test/",
		},
		toolcall.Deny: {
			"Bash curl https://X.a.test./", "Bash bash -c 'curl x.a.test'", "Bash timeout 5 /usr/bin/curl x.a.test",
			"Bash git push https://me:$TOKEN@x.a.test/r",
		},
	}.check(t, load(t, sandboxIn("settings.json", `"network": {`+hostLists+`}`)))
}

func TestOnlyManagedSettingsLockTheHosts(t *testing.T) {
	const lock = `"network": {"allowManagedDomainsOnly": true, ` + hostLists + `}`
	widening := sandboxIn("settings.json", `"network": {"allowedDomains": ["c.test"]}, "excludedCommands": ["wget *"]`)
	expected{
		toolcall.Allow: {"Bash curl api.a.test"},
		toolcall.Deny:  {"Bash curl c.test", "Bash wget c.test"},
	}.check(t, load(t, sandboxIn("managed-settings.json", lock), widening))
	expected{toolcall.Ask: {"Bash curl c.test"}}.check(t, load(t, sandboxIn("settings.json", lock)))
}

func TestWhatLeavesTheSandbox(t *testing.T) {
	const (
		keys  = `"excludedCommands": ["curl *"], "network": {` + hostLists + `}`
		retry = `Bash {"command": "wget x.a.test", "dangerouslyDisableSandbox": true}`
	)
	expected{
		toolcall.Ask:  {"Bash curl x.a.test", retry, `Bash eval "ls"`, "Bash make CC=clang"},
		toolcall.Deny: {"Bash make && curl x.a.test", "Bash curl x.a.test > out"},
	}.check(t, load(t, sandboxIn("settings.json", keys)))
	expected{toolcall.Deny: {retry}}.check(t, load(t,
		sandboxIn("user-settings.json", keys+`, "allowUnsandboxedCommands": false`),
		sandboxIn("settings.json", `"allowUnsandboxedCommands": true`)))
	expected{
		toolcall.Ask: {"Bash deploy"}, toolcall.Deny: {"Bash wget x.a.test"},
	}.check(t, load(t, sandboxIn("settings.json", keys+`, "autoAllowBashIfSandboxed": false`)))
}

func TestTheSandboxDecidesOnTheFilesThatACommandNames(t *testing.T) {
	const files = `"filesystem": {"denyRead": ["~/", "~/**/.env"], "allowRead": ["."],
		"allowWrite": ["/var/cache/"], "denyWrite": ["./dist/**"]`
	denied := []string{
		"Bash cat ~/notes", "Bash cat $HOME/notes", "Bash cat .env", "Bash echo x > dist/a", "Bash cd dist && touch a",
		"Bash cp a /opt/a", "Bash sh -c 'echo x >> /opt/a'",
	}
	expected{
		toolcall.Allow: {
			"Bash cat a /etc/hosts", "Bash touch /var/cache/a", "Bash make > $TMPDIR/log 2>/dev/null",
			"Bash (cd /opt && ls); touch a", "Bash cd $OUT && touch a", "Bash sed -i '' '/old/d' a",
		},
		toolcall.Deny: denied,
	}.check(t, load(t, sandboxIn("settings.json", files+"}")))
	expected{toolcall.Deny: denied}.check(t, load(t, sandboxIn("settings.json", files+`, "disabled": true}`)))
	expected{toolcall.Allow: denied[:2]}.check(t, load(t, sandboxIn("user-settings.json", files+`, "disabled": true}`)))
}
