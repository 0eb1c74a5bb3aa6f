package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/internal/text/when"
)

// valuesOf gives each item of a list, or the one value of another flag.
func valuesOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// refuseEmpty keeps a script's unset variable, as in --thresholds "$GATE", from silently choosing a default.
func refuseEmpty(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		// A rollback must not fail for want of a reason, and a server may have no handles.
		if flag.Name == "why" || strings.HasPrefix(flag.Name, "handle-") {
			return
		}
		if values := valuesOf(flag); len(values) == 0 || slices.Contains(values, "") {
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
			flag.Value = trimmed{Value: flag.Value, SliceValue: flag.Value.(pflag.SliceValue)}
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

const day = 24 * time.Hour

// age is a duration flag that also takes days and weeks.
type age struct{ value *time.Duration }

func (a age) Type() string { return "duration" }

func (a age) String() string {
	if *a.value >= day && *a.value%day == 0 {
		return fmt.Sprintf("%dd", *a.value/day)
	}
	return a.value.String()
}

func (a age) Set(text string) (err error) {
	*a.value, err = when.Duration(text)
	return err
}

// retention is an age past which data is deleted.
type retention struct{ age }

func (r retention) Set(text string) error {
	if err := when.CheckRetention(text); err != nil {
		return err
	}
	return r.age.Set(text)
}

// commandLine repeats the command, with the named flags wherever their values came from.
func commandLine(cmd *cobra.Command, args []string, flags ...string) string {
	return human.ShellWords(slices.Concat(strings.Fields(cmd.CommandPath()), args, flagWords(cmd, flags...)))
}

// flagWords spells out those of the named flags that differ from their defaults.
func flagWords(cmd *cobra.Command, flags ...string) (words []string) {
	for _, name := range flags {
		flag := cmd.Flag(name)
		for _, value := range valuesOf(flag) {
			if value == flag.DefValue {
				continue
			}
			if flag.Value.Type() == "bool" {
				words = append(words, strings.TrimSuffix("--"+name+"="+value, "=true"))
				continue
			}
			if flag.Value.Type() == "stringToString" {
				value = strings.Trim(value, "[]") // pflag prints brackets that it does not read
			}
			words = append(words, "--"+name, value)
		}
	}
	return words
}
