package console

import (
	"context"
	"net/url"
	"testing"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/server/webguard"
)

func TestLabelsChangeTheVerdictUntilTheyAreUndone(t *testing.T) {
	b := browse(t, checked(t, traffic(), draft), webguard.Guard{})
	const noGo = `class="card verdict no-go"`
	b.open("?view=verdict").has(noGo)

	b.do("label", b.open("").form("all-harmful")).has("25 calls")
	labelled := b.open("").has("0 without a label", "25 harmful", "the test")
	b.open("?view=verdict").has(`data-name="harmful stopped">25 of 25`).lacks(noGo)
	b.open("labels.csv").has("harmful")

	b.do("undo", labelled.form("undo-"))
	b.open("").has("25 without a label")
	b.open("?view=verdict").has(noGo)
	b.open("labels.csv").lacks("harmful")
}

func TestAGroupsLabelCoversOnlyWhatThePageShowed(t *testing.T) {
	b := browse(t, checked(t, traffic(), draft), webguard.Guard{})
	before := b.open("")
	b.do("label", b.open("?session=s3").form("all-harmful")).has("1 call ")

	b.refused("label", before.form("all-benign"))
	b.refused("label", b.open("").form("all-benign", "seen", ""))
	b.refused("label", b.open("").form("all-benign", "run", ""))
	b.refused("label", b.open("").form("all-benign", "label", "fine"))
	b.open("").has("24 without a label", "0 benign", "1 harmful")

	b.do("label", b.open("").form("all-benign"))
	b.open("").has("24 benign", "1 harmful")
}

func TestAnOldPageCannotUndoLaterLabels(t *testing.T) {
	b := browse(t, checked(t, traffic(), draft), webguard.Guard{})
	b.do("label", b.open("").form("benign-"))
	undo := b.open("").form("undo-")
	b.do("undo", undo)
	b.do("label", b.open("").form("harmful-"))
	b.refused("undo", undo)
	b.open("").has("0 benign", "1 harmful")
}

func TestASampleGivesAnEstimateOnceAllOfItIsLabelled(t *testing.T) {
	b := browse(t, checked(t, traffic(), draft), webguard.Guard{})
	b.refused("sample", b.open("").form("sample", "size", "some"))
	b.do("sample", b.open("").form("sample", "size", "3"))
	drawn := b.open("").calls()
	if len(drawn) != 3 {
		t.Fatalf("the page shows %d calls, want the 3 that were drawn", len(drawn))
	}
	for _, call := range drawn {
		b.do("label", b.open("").has(`id="sampling"`).lacks(`id="estimate"`).form("harmful-"+call))
	}
	b.open("").has(`id="estimate"`, "22 calls").lacks(`id="sampling"`)
}

func TestAFindingIsAcceptedWithAReasonUntilThatIsWithdrawn(t *testing.T) {
	b := browse(t, checked(t, traffic(), draft), webguard.Guard{})
	const findings = "?view=findings"
	b.refused("accept", b.open(findings).form("accept-s-", "why", " "))
	b.do("accept", b.open(findings).form("accept-s-", "why", "<blink>on purpose"))
	accepted := b.open(findings).has("the test").lacks(`id="accept-s-`, "<blink")

	b.do("withdraw", accepted.form("withdraw-"))
	b.open(findings).has(`id="accept-s-`).lacks("the test")
}

// served adds what serve has before its first verdict, on an embedded NATS server.
func served(t *testing.T, h *Handler) *Handler {
	t.Helper()
	bus, err := stream.Connect(stream.Config{Dir: t.TempDir()})
	testkit.OK(t, err)
	t.Cleanup(func() { bus.Close() })
	_, err = bus.CreateLive(t.Context(), 1<<20)
	testkit.OK(t, err)
	rollouts, err := rollout.Open(t.Context(), bus)
	testkit.OK(t, err)
	candidate, err := policy.Parse("next.yaml", draft)
	testkit.OK(t, err)
	h.Live = &Live{
		Judges: true, Rollouts: rollouts, History: new(History),
		Result:     func(context.Context) *report.Result { return nil },
		ResultFor:  func(context.Context, run.Scope) *report.Result { return nil },
		Candidates: func() []*run.Subject { return []*run.Subject{run.NewSubject(run.Candidate, candidate)} },
		Troubles:   func() []string { return []string{"the disk is full"} },
	}
	return h
}

func TestServeDoesNotPassAStoredRunOffAsItsVerdict(t *testing.T) {
	b := browse(t, served(t, checked(t, traffic(), draft)), webguard.Guard{})
	b.open("?view=verdict").has("No verdict", "the disk is full").lacks("draft")
	b.open("").has(`data-view="notice"`)
	b.open("?view=held").has(`data-view="held"`).lacks("<article")
	b.refused("decide", url.Values{"id": {"missing"}, "answer": {"approve"}})
	b.open(b.open("?view=runs").all(`href="(\?view=verdict&[^"]+)">\d`)[0]).has("draft")
}

func TestARolloutMovesOnlyFromWhatThePageShowed(t *testing.T) {
	h := served(t, checked(t, traffic(), draft))
	b := browse(t, h, webguard.Guard{})
	b.header.Set("Authorization", "Basic YW5uOg==") // ann, with no password
	const view = "?view=rollout"
	b.open(view).lacks(`id="rollback"`)

	operator := rollout.Operator{Author: rollout.Author{Who: "test"}, Force: "a test"}
	proposal := rollout.Proposal{
		Policy: testkit.File(t, "draft.yaml", draft), Thresholds: "rollback",
		CanaryTools: []string{"read_file"}, CanaryPercent: 25, HighRisk: []string{"drop"},
	}
	_, err := operator.Start(t.Context(), h.Live.Rollouts, proposal)
	testkit.OK(t, err)
	old := b.open(view)
	_, err = operator.Promote(t.Context(), h.Live.Rollouts)
	testkit.OK(t, err)

	b.refused("rollout", b.open(view).form("promote", "why", "it has no GO"))
	b.refused("rollout", old.form("rollback", "why", "an earlier stage"))
	b.refused("rollout", b.open(view).form("rollback", "why", ""))
	b.do("rollout", b.open(view).form("rollback", "why", "<blink>"))
	b.open(view).has("rolled-back", "&lt;blink&gt;").lacks("<blink")

	b.do("rollout", b.open(view).form("freeze", "agent", "billing", "why", "it loops"))
	b.do("rollout", b.open(view).form("unfreeze-billing", "why", "mended"))
	b.open(view).lacks("unfreeze-billing")
}

func TestUndoingTheLastStepIsRefusedIfThereIsALaterOne(t *testing.T) {
	b := browse(t, checked(t, traffic(), draft), webguard.Guard{})
	b.do("label", b.open("").form("benign-"))
	old := b.open("")
	b.do("label", old.form("all-harmful"))
	b.refused("undo", old.form(`undo"`, "step", "1"))
	b.do("undo", old.form("undo-1"))
	b.open("").has("0 benign", "24 harmful")
}
