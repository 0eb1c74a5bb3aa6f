package main

import (
	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version and commit",
		Example: "  woulddeny version",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { a.say("woulddeny %s", version.String()) },
	}
}
