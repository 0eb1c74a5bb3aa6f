package console

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/draft/suggest"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

func (h *Handler) suggestionsView(ctx context.Context, p *page) (any, error) {
	result, c, err := h.resultOf(ctx, p)
	if err != nil {
		return nil, err
	}
	if !c.HasSuggestions() {
		return nil, notice("No edits are suggested for a " + c.Language + " policy.")
	}
	found, err := suggest.For(ctx, h.Folder, suggest.Options{Run: result.Run, Candidate: c.Name})
	if err != nil {
		return nil, err
	}
	return suggestionsData{Result: found, Command: commandToApply(found, c.Name, h.Folder.Dir)}, nil
}

type suggestionsData struct {
	*suggest.Result
	Command string
}

// Recommends reports whether any edit is recommended.
func (d suggestionsData) Recommends() bool {
	return slices.ContainsFunc(d.Suggestions, func(s *suggest.Suggestion) bool {
		return s.Advice == suggest.Recommended
	})
}

// commandToApply runs as it stands, in any folder of this machine. It takes the recommended edits, or else the first.
func commandToApply(found *suggest.Result, candidate, data string) string {
	var numbers []string
	for _, s := range found.Suggestions {
		if s.Advice == suggest.Recommended {
			numbers = append(numbers, strconv.Itoa(s.Number))
		}
	}
	if absolute, err := filepath.Abs(data); err == nil {
		data = absolute
	}
	return human.ShellWords([]string{
		"woulddeny", "suggest", found.Run, "--data", data, "--candidate", candidate,
		"--apply", cmp.Or(strings.Join(numbers, ","), "1"), "--output", found.NewFile(),
	})
}
