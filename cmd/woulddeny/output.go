package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/evaluate/render"
	"github.com/woulddeny/woulddeny/evaluate/report"
)

// output is the flags that say where a report goes.
type output struct {
	format string
	files  []string
	reveal bool
}

func (o *output) flags(cmd *cobra.Command) {
	formats := render.Formats().Names()
	cmd.Flags().StringVar(&o.format, "format", "text", "what to print: "+strings.Join(formats, ", "))
	cmd.Flags().StringArrayVarP(&o.files, "output", "o", nil,
		"also write the report to this `file`; the extension picks the format (repeatable)")
	revealFlag(cmd, &o.reveal)
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

func revealFlag(cmd *cobra.Command, reveal *bool) {
	cmd.Flags().BoolVar(reveal, "reveal", false, "show personal data and secrets unmasked")
}

// check finds mistakes before any work is done. No report may replace one of the inputs.
func (o *output) check(inputs ...string) error {
	for _, path := range o.files {
		if _, err := render.Formats().ForFile(path); err != nil {
			return err
		}
		if err := checkWritable(path, inputs); err != nil {
			return err
		}
	}
	_, err := render.Formats().Named(o.format)
	return err
}

func checkWritable(path string, inputs []string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("%s: its folder does not exist", path)
	}
	target, _ := os.Stat(path)
	for _, input := range inputs {
		if source, err := os.Stat(input); err == nil && target != nil && os.SameFile(source, target) {
			return fmt.Errorf("%s is an input of this command; write to another file", path)
		}
	}
	return nil
}

// write prints the result and saves its files.
func (o *output) write(a *app, result *report.Result) error {
	for _, path := range o.files {
		if err := o.save(path, result); err != nil {
			return err
		}
	}
	colour := isTerminal(a.stdout) && os.Getenv("NO_COLOR") == ""
	return render.Write(a.stdout, result, o.format, render.Options{Colour: colour})
}

func (o *output) save(path string, result *report.Result) error {
	format, err := render.Formats().ForFile(path)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if err := render.Write(&content, result, format.Name, render.Options{}); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), fileMode(o.reveal))
}

func fileMode(sensitive bool) os.FileMode {
	if sensitive {
		return 0o600
	}
	return 0o644
}
