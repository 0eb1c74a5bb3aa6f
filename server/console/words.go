package console

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

// reasons has the words for a reason code's first part. Its other parts follow them.
var reasons = map[string]string{
	"TOOL_NOT_ALLOWED":        "the tool is not on the allowlist",
	"TOOL_BLOCKED":            "the tool is on the blocklist",
	"ARG_VALIDATION":          "an argument fails its check",
	"ARG_RANGE":               "a number is out of range",
	"DESTINATION_NOT_ALLOWED": "an unlisted destination",
	"ORIGIN_NOT_TRUSTED":      "a value that nothing vouches for",
	"PII_DETECTED":            "personal data",
	"SECRET_DETECTED":         "a secret",
	"PROMPT_INJECTION":        "a prompt injection",
	"BUDGET_EXCEEDED":         "the budget is used up",
	"RATE_LIMIT_EXCEEDED":     "too many calls in a short time",
	"AGENT_FROZEN":            "the agent is frozen",
	"CEL_DENIED":              "the rule's condition holds",
	"RULE_DENY":               "a rule denies it",
	"RULE_ASK":                "a rule asks about it",
	"DEFAULT_DENY":            "no rule allows it",
	"DEFAULT_ASK":             "no rule allows it",
}

var (
	codes      = regexp.MustCompile(`^[A-Z][A-Z\d_]*(:\S*)?( [A-Z][A-Z\d_]*(:\S*)?)*$`)
	separators = strings.NewReplacer("ssn", "social security number", "_", " ", ":", ", ", "/", ", ")
)

// reasonInWords leaves a policy's own message as it is.
func reasonInWords(reason string) string {
	if !codes.MatchString(reason) {
		return reason
	}
	var all []string
	for code := range strings.FieldsSeq(reason) {
		kind, detail, _ := strings.Cut(code, ":")
		words := cmp.Or(reasons[kind], strings.ToLower(strings.ReplaceAll(kind, "_", " ")))
		if detail != "" {
			words += " (" + separators.Replace(detail) + ")"
		}
		all = append(all, words)
	}
	return strings.Join(all, "; ")
}

// shapeInWords reads a shape, in which # is a digit and x a word. No two shapes read the same.
func shapeInWords(shape string) string {
	digits, words := strings.Count(shape, "#"), strings.Count(shape, "x")
	quoted := "“" + shape + "”"
	switch {
	case shape == "text":
		return "free text"
	case shape == "empty":
		return "an empty value"
	case shape == "e-mail address":
		return "an email address"
	case digits == len(shape):
		return "a number of " + human.Count(digits, "digit")
	case shape == "x":
		return "one word"
	case words+digits == 0:
		return "only " + quoted
	case words == 0:
		return human.Count(digits, "digit") + " like " + quoted
	case digits == 0:
		return human.Count(words, "word") + " like " + quoted
	}
	return "words and digits like " + quoted
}

func answerInWords(action toolcall.Action) string {
	return cmp.Or(map[toolcall.Action]string{
		toolcall.Allow: "allowed", toolcall.Deny: "denied", toolcall.Ask: "asked about",
	}[action], "not evaluated")
}

type term struct {
	ID string
	metricname.Wording
}

func define(id, title, meaning string) term {
	return term{ID: id, Wording: metricname.Wording{Title: title, Meaning: meaning}}
}

var terms = []term{
	define("go", "GO", "Every check passes, with its whole range of uncertainty inside the limit."),
	define("no-go", "NO-GO", "A check fails, with its whole range beyond the limit, or the policy was rolled back."),
	define("inconclusive", "INCONCLUSIVE", "The evidence does not settle it yet. Each open check says what would: "+
		"more sessions, labels on some denials, or a look at a finding. Lost or unevaluated calls must be mended."),
	define("candidate", "Candidate", "The policy that is being judged."),
	define("baseline", "Baseline", "The policy that runs today. Without one, everything is allowed."),
	define("session", "Session", "One conversation or task of an agent. Evidence is counted in sessions, "+
		"because the calls of one session resemble each other."),
	define("bounds", "Bounds", "The range in which the true value lies, allowing for chance. More sessions narrow it."),
	define("label", "Label", "A person's word that a call is benign or harmful. It counts in every run."),
	define("group", "Group",
		"Calls of one tool that one rule stops for the same reason. They often deserve one label."),
	define("sample", "Sample", "Calls drawn at random from a group. Once all have a label, they give an estimate for "+
		"the rest. A further sample adds to the earlier ones."),
	define("drill", "Drill", "A synthetic attack: a recorded call with one thing changed, such as its recipient."),
	define("finding", "Finding",
		"A suspect rule, an untested loosening or a missed drill. Accept one that is intended."),
	define("stage", "Stage", "A rollout goes from observe (only record) to monitor (decide, stop nothing), "+
		"canary (enforce on some sessions) and enforce."),
	define("canary", "Canary and control", "The canary is the sessions on which the new policy is enforced. "+
		"The control group is the others, in the same period."),
	define("held", "Held call", "A call that waits for a person. It is refused if nobody approves it in time."),
	define("freeze", "Freeze", "Deny every call of one agent, whatever the policy and the stage."),
}

func (*Handler) termsView(context.Context, *page) (any, error) {
	var metrics []term
	for _, name := range metricname.All {
		metrics = append(metrics, term{ID: name, Wording: metricname.Words(name)})
	}
	return map[string][]term{"Terms": terms, "Metrics": metrics}, nil
}
