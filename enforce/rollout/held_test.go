package rollout

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestAHeldCallIsMaskedByEveryPolicysDetectors(t *testing.T) {
	const detecting = "detectors: {secrets: ['%s-[a-z]+']}\nrules: [{type: secret_detection}]"
	load := func(prefix string) {
		_, err := policy.Parse("p.yaml", fmt.Sprintf(detecting, prefix))
		testkit.OK(t, err)
	}
	store := openStore(t)
	// The rollout's policy is in the state alone, as it is for a server that did not start the rollout.
	var state State
	state.Policy = &Policy{Name: "p", Source: fmt.Sprintf(detecting, "ROLLOUT")}
	state.HoldTimeout = time.Minute
	testkit.OK(t, store.put(t.Context(), stateKey, state))
	follower := &Follower{Store: store}
	follower.plan.Store(&Plan{State: state})

	load("PROXY")
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- follower.Hold(ctx, &toolcall.Call{
			ID: "abc", Tool: "pay", Agent: "PROXY-wren", Session: "SERVER-wren",
			Arguments: `{"a": "PROXY-wren", "b": "SERVER-wren", "c": "ROLLOUT-wren", "d": "readable"}`,
		}, Reason{Rule: "a rule"})
	}()
	defer func() { cancel(); <-done }()
	var stored Held
	for stored.ID == "" {
		time.Sleep(10 * time.Millisecond)
		_, err := store.get(t.Context(), heldPrefix+"abc", &stored)
		testkit.OK(t, err)
	}
	if strings.Contains(fmt.Sprint(stored), "PROXY-wren") {
		t.Errorf("the proxy stored %v", stored)
	}

	load("SERVER")
	held, err := store.Held(t.Context())
	testkit.OK(t, err)
	if shown := fmt.Sprint(held); strings.Contains(shown, "wren") || !strings.Contains(shown, "readable") {
		t.Errorf("the held calls show as %s", shown)
	}
	if earlier := mask.Default().Text("ROLLOUT-wren"); strings.Contains(earlier, "wren") {
		t.Errorf("an earlier call of the session would show %s", earlier)
	}
}
