package builtin

import (
	"errors"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask/detect"
	"github.com/woulddeny/woulddeny/internal/python/pyre"
	"github.com/woulddeny/woulddeny/internal/python/pytext"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// outputActions are in order of strictness, and the constants are their positions.
var outputActions = []string{"FLAG", "REDACT", "BLOCK"}

const (
	flagOnly = iota
	redact
	block
)

var outputScanType = &ruleType{
	name: "output_scan", newerAG2: true, afterCall: true, parse: parseOutputScan,
	keys: []key{
		{name: "scan_pii", schema: ofType("boolean")},
		{name: "scan_secrets", schema: ofType("boolean")},
		{name: "categories", schema: texts()},
		{name: "pii_action", schema: oneOf(outputActions...)},
		{name: "secret_action", schema: oneOf(outputActions...)},
	},
}

// outputScan looks for personal data and secrets in a call's result.
type outputScan struct {
	Categories              []detect.Category
	Secrets                 []*pyre.Pattern
	PIIAction, SecretAction string
}

func parseOutputScan(p *Policy, fields yamlfile.Map) options {
	s := &outputScan{
		PIIAction:    fields.Get("pii_action").OneOf("action", outputActions[redact], outputActions...),
		SecretAction: fields.Get("secret_action").OneOf("action", outputActions[block], outputActions...),
	}
	if fields.Get("scan_pii").Bool(true) {
		s.Categories = p.categories(fields.Get("categories"))
	}
	if fields.Get("scan_secrets").Bool(true) {
		p.uses("secrets")
		s.Secrets = p.detectors.Secrets
	}
	return s
}

func (*outputScan) needs() engine.Needs { return engine.Needs{Result: true} }

func (s *outputScan) phrases() []string {
	var all []string
	for _, c := range s.Categories {
		all = append(all, s.PIIAction+" "+c.Name)
	}
	if s.Secrets != nil {
		all = append(all, s.SecretAction+" secrets")
	}
	return all
}

func (s *outputScan) problems() []string {
	if len(s.Categories)+len(s.Secrets) > 0 {
		return nil
	}
	return []string{"it scans for nothing"}
}

func (*outputScan) explain(call *toolcall.Call, d toolcall.Decision) string {
	switch {
	case len(d.OutputReasonCodes) > 0:
		return "finds " + strings.Join(d.OutputReasonCodes, " ")
	case call.Result == "" || d.Mode == toolcall.Enforce && d.Action == toolcall.Deny:
		return "finds no result to read"
	}
	return "finds nothing"
}

func (s *outputScan) ag2Arguments() []string {
	args := []string{keyword("scan_pii", s.Categories != nil), keyword("scan_secrets", s.Secrets != nil)}
	if s.Categories != nil {
		args = append(args, keyword("categories", categoryNames(s.Categories)))
	}
	return append(args, keyword("pii_action", s.PIIAction), keyword("secret_action", s.SecretAction))
}

func (s *outputScan) beyondAG2(p *Policy) []string { return p.categoriesBeyondAG2(s.Categories) }

// outputScanner is the stage after the call has run. All output_scan rules act as one.
type outputScanner struct {
	overruns engine.Overruns
	reader   *reader
	rules    []*rule
	// probes has every rule's PII categories, then every rule's secrets.
	probes []outputProbe
	// leftSome is what came of trying to redact the reader's result of the number triedOn.
	triedOn  uint64
	leftSome bool
}

type outputProbe struct {
	probe
	rule   *rule
	action int
	secret bool
	// thorough marks a built-in detector. A policy's own may be AG2's, and must then find exactly what AG2 does.
	thorough bool
}

func newOutputScanner(p *Policy, r *reader) outputScanner {
	s := outputScanner{reader: r}
	var secrets []outputProbe
	for _, rule := range p.rules {
		o, ok := rule.Options.(*outputScan)
		if !ok {
			continue
		}
		s.rules = append(s.rules, rule)
		for _, c := range o.Categories {
			s.probes = append(s.probes, outputProbe{
				probe: probe{pattern: c.Pattern, code: "OUTPUT_PII_DETECTED:" + c.Name, class: c.Name},
				rule:  rule, action: slices.Index(outputActions, o.PIIAction),
				thorough: !slices.Contains(p.ownDetectors, "pii"),
			})
		}
		for _, pattern := range o.Secrets {
			secrets = append(secrets, outputProbe{
				probe: probe{pattern: pattern, code: "OUTPUT_SECRET_DETECTED", class: "secret"},
				rule:  rule, action: slices.Index(outputActions, o.SecretAction), secret: true,
				thorough: !slices.Contains(p.ownDetectors, "secrets"),
			})
		}
	}
	s.probes = append(s.probes, secrets...)
	for i := range s.probes {
		s.probes[i].index = r.register(s.probes[i].pattern)
	}
	return s
}

// resultStrings are the parts of a result that are scanned: its text, or its string values.
func resultStrings(result jsontree.Value) []string {
	var all []string
	result.Leaves("", func(_ string, leaf jsontree.Value) {
		if leaf.Kind() == jsontree.String {
			all = append(all, pytext.Str(leaf))
		}
	})
	return all
}

// appendHidden adds a result's keys, and its strings with their escapes read. A text that is JSON has "\n" before each
// line of a file, and so no word boundary there.
func appendHidden(all []string, v jsontree.Value) []string {
	if v.Kind() == jsontree.String && strings.Contains(v.Raw(), `\\`) {
		text := v.Text()
		if plain := engine.Unescaped(text); plain != text {
			all = append(all, plain)
		}
	}
	for item := range v.Items() {
		if v.Kind() == jsontree.Object {
			all = append(all, item.Key())
		}
		all = appendHidden(all, item)
	}
	return all
}

// scan folds what it finds in the current call's result into the earlier outcome.
func (s *outputScanner) scan(mode toolcall.Mode, before *engine.Outcome) (*engine.Outcome, engine.Redaction) {
	call, enforcing := s.reader.call, mode == toolcall.Enforce
	refused := call.Status == toolcall.StatusBlocked || call.Status == toolcall.StatusHeld
	stopped := enforcing && before.Denied() || refused && before.Action == toolcall.Ask ||
		call.Status == toolcall.StatusCancelled && call.Result == ""
	if len(s.rules) == 0 || mode == toolcall.Observe || stopped {
		return before, nil
	}
	o := *before
	// What a blocked call recorded as its result is the refusal, not what the tool would have said.
	if call.Result == "" || refused {
		finding{unknown: noResult}.addTo(&o, s.rules[0])
		return s.reader.outcomes.Intern(&o), nil
	}
	if s.overruns.Spares(call) {
		finding{unknown: engine.Spared}.addTo(&o, s.rules[0])
		return s.reader.outcomes.Intern(&o), nil
	}
	hits := s.find(&o)
	if len(hits) == 0 && o.Action == before.Action {
		return before, nil
	}
	redaction := s.act(&o, hits, enforcing)
	return s.reader.outcomes.Intern(&o), redaction
}

func (s *outputScanner) find(o *engine.Outcome) []outputProbe {
	r := s.reader
	r.once(&r.result.work, func() {
		r.resultsRead++
		result := jsontree.Parse(string(r.call.Result))
		r.sift(&r.result, strings.Join(resultStrings(result), "\n"))
		r.sift(&r.hidden, strings.Join(appendHidden(nil, result), "\x00")) // no match spans two of these
	})
	var hits []outputProbe
	for _, p := range s.probes {
		spans, err := r.find(&r.result, p.index, 1)
		if p.thorough && err == nil && len(spans) == 0 {
			spans, err = r.find(&r.hidden, p.index, 1)
		}
		if errors.Is(err, pyre.ErrGaveUp) {
			s.overruns.Note(r.call, r.realTime)
		}
		if err != nil {
			finding{unknown: err.Error()}.addTo(o, p.rule)
		} else if len(spans) > 0 {
			hits = append(hits, p)
		}
	}
	return hits
}

// act takes the strictest action of the probes that matched. Outside ENFORCE, BLOCK only redacts.
func (s *outputScanner) act(o *engine.Outcome, hits []outputProbe, enforcing bool) engine.Redaction {
	strictest := outputProbe{action: flagOnly}
	for _, hit := range hits {
		o.OutputReasonCodes = with(o.OutputReasonCodes, hit.code)
		o.DataClasses = with(o.DataClasses, hit.class)
		if hit.action > strictest.action {
			strictest = hit
		}
	}
	var redaction engine.Redaction
	withhold := enforcing && strictest.action == block
	if !withhold && strictest.action != flagOnly {
		remove := s.toRedact(hits)
		redaction = remove.apply
		o.OutputReasonCodes = append(o.OutputReasonCodes, "OUTPUT_REDACTED")
		if s.leavesSome(remove) {
			withhold = enforcing
			o.OutputReasonCodes = append(o.OutputReasonCodes, "OUTPUT_REDACTION_INCOMPLETE")
		}
	}
	if withhold {
		o.Withheld, o.Rule = true, strictest.rule.id
		o.OutputReasonCodes = append(o.OutputReasonCodes, engine.WithheldCode)
		o.MatchedRules = append(slices.Clip(o.MatchedRules), strictest.rule.match(o.OutputReasonCodes, nil))
	}
	return redaction
}
