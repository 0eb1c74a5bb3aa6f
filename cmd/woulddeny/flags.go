package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseEmpty keeps a script's unset variable, as in --thresholds "$GATE", from silently choosing a default.
func refuseEmpty(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		// A rollback must not fail for want of a reason, and a server may have no handles.
		if flag.Name != "why" && !strings.HasPrefix(flag.Name, "handle-") && (len(values) == 0 || slices.Contains(values, "")) {
			err = fmt.Errorf("--%s is empty; give it a value or leave it out", flag.Name)
		}
	})
	return err
}

// guardFlags keeps the flags of a command, and of those below it, from being misread in silence.
func guardFlags(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		switch flag.Value.Type() {
		case "string":
			flag.Value = &single{Value: flag.Value}
		case "stringSlice":
			flag.Value = trimmed{flag.Value, flag.Value.(pflag.SliceValue)}
		}
	})
	for _, sub := range cmd.Commands() {
		guardFlags(sub)
	}
}

// single refuses a second value, which would replace the first.
type single struct {
	pflag.Value
	given bool
}

func (s *single) Set(text string) error {
	if s.given && text != s.String() {
		return fmt.Errorf("it takes one value, and already has %q", s.String())
	}
	s.given = true
	return s.Value.Set(text)
}

// trimmed drops the spaces around a list's commas, with which a pattern would match nothing.
type trimmed struct {
	pflag.Value
	pflag.SliceValue
}

func (t trimmed) Set(text string) error {
	if err := t.Value.Set(text); err != nil {
		return err
	}
	items := t.GetSlice()
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return t.Replace(items)
}
