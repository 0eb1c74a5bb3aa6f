package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEachCommandsHelpHasAnExampleWithItsOwnFlags(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			ownArguments, _, _ := strings.Cut(line, " -- ")
			for _, flag := range longFlag.FindAllString(ownArguments, -1) {
				isOwn := strings.Contains(line, cmd.CommandPath()) && !cmd.HasSubCommands()
				if isOwn && cmd.Flag(strings.TrimPrefix(flag, " --")) == nil {
					t.Errorf("%s has no%s", cmd.CommandPath(), flag)
				}
			}
		}
		for _, below := range cmd.Commands() {
			visit(below)
		}
	}
	visit(new(app).rootCommand())
}
