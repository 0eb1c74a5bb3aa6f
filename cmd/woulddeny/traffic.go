package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/capture/formats"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func trafficFlags(cmd *cobra.Command, options *capture.Options) {
	cmd.Flags().StringVar(&options.Format, "from", "",
		"the traffic's `format`, if its content does not tell: "+strings.Join(formats.Names(), ", "))
	cmd.Flags().StringToStringVar(&options.Map, "map", nil,
		"where a table or unknown JSON has each field, as in tool=name,arguments=call.input")
}

// refuseLabelsAsTraffic catches "--labels a.csv b.csv": b.csv arrives as traffic, and a table with a tool column
// would pass for it.
func refuseLabelsAsTraffic(labelFiles, traffic []string, options capture.Options) error {
	if len(labelFiles) == 0 || options.Format != "" {
		return nil
	}
	if at := slices.IndexFunc(traffic, labels.Is); at >= 0 {
		return fmt.Errorf(
			"%s looks like labels; put --labels before each such file, or say with --from that it is traffic",
			traffic[at])
	}
	return nil
}

// openTraffic finds the files that paths name. What is found in each is told on stderr as it is read.
func (a *app) openTraffic(cmd *cobra.Command, paths []string, options capture.Options) (*capture.Traffic, error) {
	options.Stdin, options.Context = a.stdin, cmd.Context()
	traffic, err := capture.Open(paths, options)
	if err != nil {
		return nil, err
	}
	notes := &fileNotes{app: a, files: len(traffic.Files()), unread: len(traffic.Files())}
	traffic.OnSource = notes.add
	traffic.Progress = a.meter.Counting("reading", traffic.Size())
	return traffic, nil
}

// readRecords reads traffic without storing it, and sums up what was rejected, dropped or doubted.
func (a *app) readRecords(
	cmd *cobra.Command, paths []string, options capture.Options, each func(*record.Record) error,
) (gaps record.Source, err error) {
	traffic, err := a.openTraffic(cmd, paths, options)
	if err != nil {
		return gaps, err
	}
	sources, err := traffic.Records(cmd.Context(), each)
	if err != nil {
		return gaps, err
	}
	var calls int64
	for _, source := range sources {
		calls += source.Calls
		gaps.Rejected += source.Rejected
		gaps.Dropped += source.Dropped
		for _, doubt := range source.Doubts {
			gaps.Doubt(source.Name + ": " + doubt)
		}
	}
	if calls == 0 {
		return gaps, errors.New("no tool calls were found")
	}
	return gaps, nil
}
