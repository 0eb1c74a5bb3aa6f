package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/contract"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpclient"
	"github.com/woulddeny/woulddeny/internal/text/format"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

type contractFlags struct {
	url, replica, file, save, against string
	headers, otherHeaders, traffic    []string
	out                               output
}

func (a *app) contractCommand() *cobra.Command {
	var f contractFlags
	cmd := &cobra.Command{
		Use:   "contract (--url URL | -- COMMAND...)",
		Short: "Check how an MCP server answers in each protocol era",
		Long: `Probes a server by handshake and in 2026-07-28, and prints a compatibility matrix.
No tool of the server's is run unless a contract file names it.

Exit codes: 0 no check failed, 1 a check failed, 2 error.`,
		Example: `  woulddeny contract -- python server.py
  woulddeny contract --url http://127.0.0.1:8000/mcp --contract contract.yaml --against old.json`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.contract(cmd, args, &f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.url, "url", "", "the server's Streamable HTTP `URL`")
	flags.StringVar(&f.file, "contract", "", "a `file` that names safe tools and example arguments")
	flags.StringVar(&f.replica, "replica", "", "`URL` of a second instance, on which handles must work too")
	flags.StringArrayVar(&f.headers, "header", nil, "a `header` for every request, as \"Name: value\" (repeatable)")
	flags.StringArrayVar(&f.otherHeaders, "other-header",
		nil, "a `header` of another principal, who sends none of --header (repeatable)")
	flags.StringArrayVar(&f.traffic, "traffic",
		nil, "recorded traffic, a `file` or folder, whose clients the server must serve (repeatable)")
	flags.StringVar(&f.save, "save", "", "write the result as JSON to this `file`, for --against")
	flags.StringVar(&f.against, "against", "", "fail on breaking differences from the result saved in this `file`")
	flags.StringVar(&f.out.format, "format", "text", "what to print: "+strings.Join(format.Common.Names(), ", "))
	flags.StringArrayVarP(&f.out.files, "output", "o",
		nil, "also write the report to this `file`; the extension picks the format (repeatable)")
	return ownSettings(cmd, "url", "contract", "replica", "header", "other-header", "traffic", "save", "against",
		"output")
}

func (a *app) contract(cmd *cobra.Command, args []string, f *contractFlags) error {
	options, err := a.contractOptions(cmd, args, f)
	if err != nil {
		return err
	}
	result, err := contract.Run(cmd.Context(), options)
	if err != nil {
		return err
	}
	for path, name := range f.formatsByFile() {
		var content bytes.Buffer
		if err := result.Write(&content, name); err != nil {
			return err
		}
		if err := os.WriteFile(path, content.Bytes(), fileMode(false)); err != nil {
			return err
		}
	}
	if err := result.Write(a.stdout, f.out.format); err != nil {
		return err
	}
	if len(result.Failed()) > 0 {
		return exitFor(thresholds.NoGo)
	}
	return nil
}

// formatsByFile names the format of each file to write.
func (f *contractFlags) formatsByFile() map[string]string {
	formats := map[string]string{}
	for _, path := range f.out.files {
		chosen, _ := format.Common.ForFile(path) // checked with the options
		formats[path] = chosen.Name
	}
	if f.save != "" {
		formats[f.save] = "json"
	}
	return formats
}

func (a *app) contractOptions(cmd *cobra.Command, args []string, f *contractFlags) (contract.Options, error) {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		return contract.Options{}, errors.New("put the server's command after --, and repeat --traffic for each file")
	}
	// woulddeny.yaml may come from a pull request, so it cannot say where credentials go.
	hasHeaders := cmd.Flag("header").Changed || cmd.Flag("other-header").Changed
	for _, name := range []string{"url", "replica"} {
		if flag := cmd.Flag(name); hasHeaders && !flag.Changed && flag.Value.String() != "" {
			err := fmt.Errorf("headers are not sent to a URL from the settings file; give --%s", name)
			return contract.Options{}, err
		}
	}
	header, headerErr := mcpclient.ParseHeaders(f.headers)
	otherHeader, otherErr := mcpclient.ParseHeaders(f.otherHeaders)
	options := contract.Options{
		URL: f.url, Command: args, Header: header, Replica: f.replica, OtherHeader: otherHeader,
		File: f.file, Against: f.against, QuoteStderr: true,
	}
	if len(f.traffic) > 0 {
		options.Traffic = func(add func(*toolcall.Call)) error {
			_, err := a.readRecords(cmd, f.traffic, capture.Options{}, func(r *record.Record) error {
				add(&r.Call)
				return nil
			})
			return err
		}
	}
	inputs := append([]string{f.file, f.against}, f.traffic...)
	err := errors.Join(headerErr, otherErr, options.Validate(), f.out.check(inputs...))
	if err == nil && f.save != "" {
		err = checkWritable(f.save, inputs)
	}
	return options, err
}
