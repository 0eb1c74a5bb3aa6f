package suggest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// Combination is several edits, replayed at once.
type Combination struct {
	Numbers []int `json:"numbers"`
	// BeyondAG2 names what the edited policy uses that TealTiger lacks.
	BeyondAG2  []string `json:"beyond_ag2"`
	Derived    Effect   `json:"derived"`
	HeldOut    Effect   `json:"held_out"`
	DrillsLost int      `json:"drills_let_through"`
	// Text is the edited policy file, which is not masked.
	Text string `json:"-"`

	policy *policy.Policy
	// changed has the positions of the policy's files that differ.
	changed []int
}

// Apply sets Applied to the edits with the given numbers, or to the recommended ones for "all".
func (r *Result) Apply(ctx context.Context, numbers []string) (err error) {
	last := len(r.Suggestions)
	if last == 0 {
		return fmt.Errorf("there is no edit to apply to %s in run %s", r.Candidate, r.Run)
	}
	if slices.Equal(numbers, []string{"all"}) {
		if r.Together == nil {
			return fmt.Errorf("no edit is recommended, so --apply all has none; name edits by number, from 1 to %d",
				last)
		}
		r.Applied = r.Together
		return nil
	}
	var chosen []*Suggestion
	for _, text := range numbers {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < 1 || n > last {
			return fmt.Errorf("--apply %q: give numbers from 1 to %d, or all", text, last)
		}
		chosen = append(chosen, r.Suggestions[n-1])
	}
	slices.SortFunc(chosen, func(a, b *Suggestion) int { return cmp.Compare(a.Number, b.Number) })
	r.Applied, err = r.combine(ctx, slices.Compact(chosen))
	return err
}

func (r *Result) combine(ctx context.Context, chosen []*Suggestion) (*Combination, error) {
	c := new(Combination)
	var edits []engine.Edit
	harmAlone := 0
	for _, s := range chosen {
		c.Numbers = append(c.Numbers, s.Number)
		edits = append(edits, s.edit)
		harmAlone += s.Derived.Harmful + s.HeldOut.Harmful
	}
	edited, err := r.source.policy.Edited(edits...)
	if err != nil {
		return nil, err
	}
	t := &trial{policy: edited}
	if err := r.source.try(ctx, t); err != nil {
		return nil, err
	}
	c.policy = edited
	for i, before := range r.source.policy.Sources() {
		if edited.Sources()[i].Text != before.Text {
			c.changed = append(c.changed, i)
			c.Text = edited.Sources()[i].Text
		}
	}
	if c.Text, err = r.withNote(ctx, c.Text, edited, edits); err != nil {
		return nil, err
	}
	if c.DrillsLost, err = r.drills.lostBy(ctx, r.source, edited); err != nil {
		return nil, err
	}
	c.BeyondAG2 = append([]string{}, edited.Editor().BeyondAG2()...)
	c.Derived, c.HeldOut = t.effect(derived), t.effect(heldOut)
	if t.harm() > harmAlone {
		r.warn("over both halves, edits %s let %s through together and %d one by one, "+
			"because some calls were stopped twice", c.list(), human.Count(t.harm(), "harmful call"), harmAlone)
	}
	return c, nil
}

// Replaces names the one of the policy's files whose place Text takes, if it has several. It is an error if the
// edits change several, or if the text would mean something else under its new name, as Claude Code's settings can.
func (c *Combination) Replaces(newName string) (string, error) {
	if len(c.changed) != 1 {
		return "", fmt.Errorf("edits %s change %s, and --output is one; apply the edits of one file at a time",
			c.list(), human.Count(len(c.changed), "file"))
	}
	sources := c.policy.Sources()
	file := sources[c.changed[0]].File
	if c.policy.Terms().Language != "" {
		sources[c.changed[0]].File = newName
		renamed, err := policy.Restore(c.policy.Settings(), sources...)
		if err != nil || renamed.Digest() != c.policy.Digest() {
			return "", fmt.Errorf("a file's name tells how it is read, and %s would not be read as %s is; keep the "+
				"name's ending, and start it with user-settings for a user's own settings", newName, file)
		}
	}
	if len(sources) == 1 {
		return "", nil
	}
	return file, nil
}

// list writes the numbers as --apply takes them.
func (c *Combination) list() string {
	var numbers []string
	for _, n := range c.Numbers {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return strings.Join(numbers, ",")
}
