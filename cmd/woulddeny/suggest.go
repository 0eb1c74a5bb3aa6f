package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/draft/suggest"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

func (a *app) suggestCommand() *cobra.Command {
	var (
		options          suggest.Options
		formatName, file string
		apply            []string
	)
	cmd := &cobra.Command{
		Use:   "suggest [RUN]",
		Short: "Propose policy edits that remove false positives, and replay each",
		Long: `Propose policy edits that remove the false positives of a run, by default the latest.
For Claude Code's settings and Codex's rules it also proposes edits that remove prompts.

Edits are derived from half of the sessions and replayed on the other half, with today's labels.`,
		Example: "  woulddeny suggest\n  woulddeny suggest --apply 1,3 --output mended.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			formatName, err := hint.OneOf("format", formatName, "text", "json")
			if err != nil {
				return err
			}
			if (len(apply) == 0) != (file == "") {
				return errors.New("--apply and --output go together, as in --apply all --output mended.yaml")
			}
			options.Run = strings.Join(args, "")
			return a.withData(cmd, false, func(folder *evaluate.Folder) error {
				result, err := suggest.For(cmd.Context(), folder, options)
				if err != nil {
					return err
				}
				replaced := ""
				if file != "" {
					if err := result.Apply(cmd.Context(), apply); err != nil {
						return err
					}
					if replaced, err = result.Applied.Replaces(file); err != nil {
						return err
					}
					if err := writeNewPolicy(file, result.Applied.Text); err != nil {
						return err
					}
				}
				return a.showSuggestions(result, formatName, file, replaced)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Candidate, "candidate", "", "the `name` of the policy to mend, if the run has several")
	flags.StringVar(&formatName, "format", "text", "what to print: text, json")
	flags.StringSliceVar(&apply, "apply", nil, "the `numbers` of the edits to write, or all for the recommended ones")
	flags.StringVarP(&file, "output", "o", "", "the new policy `file`, which must not exist")
	revealFlag(cmd, &options.Reveal)
	return ownSettings(cmd, "candidate", "format", "apply", "output")
}

func (a *app) showSuggestions(result *suggest.Result, formatName, written, replaced string) error {
	if formatName == "json" {
		return format.WriteJSON(a.stdout, result)
	}
	for _, line := range result.Lines() {
		a.say("%s", line)
	}
	if replaced != "" {
		a.say("Wrote %s. It has no verdict yet: run check with it in the place of %s.", written, replaced)
	} else if written != "" {
		a.say("Wrote %s. It has no verdict yet: run check with --candidate %s.",
			written, human.ShellWords([]string{written}))
	} else if len(result.Suggestions) > 0 {
		a.say("To write a new policy, add --apply NUMBERS --output FILE; --apply all takes the recommended edits.")
	}
	return nil
}

func writeNewPolicy(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and suggest replaces no file; give --output a new name", path)
	}
	if err != nil {
		return err
	}
	_, writeErr := file.WriteString(text)
	if err := errors.Join(writeErr, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path)) // half a policy may still load
	}
	return nil
}
