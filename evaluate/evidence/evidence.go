// Package evidence reads the JSON results of contract and mirror, to be folded into a check.
package evidence

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/textfile"
	"github.com/woulddeny/woulddeny/thresholds"
)

const (
	sizeLimit = 256 << 20
	// A file larger than guessLimit is taken for traffic without being read.
	guessLimit = 16 << 20
	// failuresListed is how many failed checks a summary names.
	failuresListed = 3
)

// Load reads each file. One that is neither kind is an error, never skipped.
func Load(paths []string) (all []run.Evidence, err error) {
	for _, path := range paths {
		text, err := textfile.Read(path, sizeLimit)
		if err != nil {
			return nil, err
		}
		e, ok := fromContract([]byte(text))
		if !ok {
			e, ok = fromMirror([]byte(text))
		}
		if !ok {
			return nil, fmt.Errorf("%s: not the JSON result of `woulddeny contract` or `woulddeny mirror`; "+
				"write one with -o FILE.json", path)
		}
		e.File, e.Digest = path, fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
		all = append(all, e)
	}
	return all, nil
}

// Is reports whether a file is evidence, and not traffic.
func Is(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > guessLimit {
		return false
	}
	_, err := Load([]string{path})
	return err == nil
}

// fromContract goes by the checks as well as the verdict, and gives no go for checks that were all skipped.
func fromContract(data []byte) (run.Evidence, bool) {
	var result struct {
		Schema       int
		Kind, Server string
		Created      time.Time
		Verdict      thresholds.Verdict
		Checks       []struct{ Name, Protocol, Status string }
	}
	if json.Unmarshal(data, &result) != nil || result.Schema != 1 || result.Kind != "contract" {
		return run.Evidence{}, false
	}
	var failed []string
	var passed, skipped int
	for _, check := range result.Checks {
		switch check.Status {
		case "pass":
			passed++
		case "skipped":
			skipped++
		default:
			failed = append(failed, strings.TrimSuffix(check.Name+" in "+check.Protocol, " in "))
		}
	}
	e := run.Evidence{Kind: "contract", Subject: result.Server, Verdict: thresholds.Worst(result.Verdict)}
	e.Summary = fmt.Sprintf("%d passed, %d failed, %d skipped", passed, len(failed), skipped)
	if len(failed) > 0 {
		e.Verdict = thresholds.NoGo
		e.Summary += " (" + human.List(failed, failuresListed) + ")"
	} else if passed == 0 {
		e.Verdict = thresholds.Worst(e.Verdict, thresholds.Inconclusive)
	}
	e.Summary += dated(result.Created)
	return e, true
}

// dated lets a reader see a file that an earlier build has left behind.
func dated(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(" (made on 2006-01-02 at 15:04 UTC)")
}

func fromMirror(data []byte) (run.Evidence, bool) {
	var result report.Result
	if json.Unmarshal(data, &result) != nil || result.Schema != report.Schema {
		return run.Evidence{}, false
	}
	if !strings.HasPrefix(result.Command, "woulddeny mirror") || len(result.Candidates) == 0 {
		return run.Evidence{}, false
	}
	c := result.Candidates[0]
	return run.Evidence{
		Kind:    "mirror",
		Subject: "run " + result.Run,
		Verdict: thresholds.Worst(result.Verdict, c.Verdict),
		Summary: strings.TrimSuffix(c.Reason, ".") + dated(result.Created),
	}, true
}
