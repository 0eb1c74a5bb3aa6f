//go:build interop

package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestInteropAProvidersGroupsGiveRoles(t *testing.T) {
	provider := &served{address: freeAddress(t)}
	s := startReview(t, denying(t, sessionsOf("rm", 400, 403)),
		"--oidc-issuer", "http://"+provider.address, "--oidc-client-id", "console", "--oidc-client-secret", "secret",
		"--oidc-viewers", "audit", "--oidc-reviewers", "security")
	provider.daemon = startDaemon(t, "node", filepath.Join(testkit.Root(), "interop", "oidc-provider.mjs"),
		provider.address, "http://"+s.address+"/signin/callback")
	eventually(t, "the provider answers", func() bool {
		return provider.answers("GET", "/.well-known/openid-configuration", "")
	})
	signIn := func(name string) *tab {
		b := openTab(t, s.console("view=review"))
		b.click("a.button")
		b.click("[name=login]")
		b.keys(name + "\tpassword\r")
		b.await("button", "Continue")
		b.click("button")
		return b
	}

	signIn("stranger").await("[role=alert]", "stranger@example.com has no role")

	viewer := signIn("audit")
	viewer.await(".person", "audit@example.com · viewer")
	if buttons := viewer.text("#detail button"); buttons != "" {
		t.Error("a viewer is offered", buttons)
	}
	viewer.eval(`fetch("do/label", {method: "POST"}).then(r => r.text()).then(t => document.body.append(t))`)
	viewer.await("body", "that takes the role reviewer")

	reviewer := signIn("security")
	reviewer.click("#all-harmful")
	viewer.await("#done", "security@example.com (verified)")

	status, page := s.request("GET", "/signin/callback?code=c&state=", "")
	if status != http.StatusUnauthorized || !strings.Contains(page, "not started in this browser") {
		t.Errorf("a callback from nowhere gave %d", status)
	}
}
