package formats

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// readEveryRecord are the formats whose readers pass over nothing, or read no text, and so need no watching.
var readEveryRecord = []string{"calls", "csv", "parquet", "json", "otlp-proto"}

// A file in one of these formats may mention calls that another file holds: a fork those of its parent, and a
// model's span those of the tools' spans. It must have all the texts given here, or it was only taken for the format.
var mayOnlyMentionCalls = map[string][]string{
	"atif":        {`"is_copied_context"`},
	"claude-code": {`"parentUuid"`, `"sessionId"`, `"isSidechain"`},
	"codex":       {`"session_meta"`},
	"langfuse":    {`"GENERATION"`},
	"otlp":        {`"spans"`},
}

// onlyCallsAct are the formats in which nothing but a call is an action, whatever commands their texts show.
var onlyCallsAct = []string{"mcp", "claude-desktop"}

// UnreadActions is the doubt about a file that [ShowsActions] and gave no call.
const UnreadActions = "it seems to record an agent's actions, but no call could be read from it; " +
	"export them as call records or say where they are with --map, and if it is no traffic, leave it out"

// readWatched reads a file in a format whose reader passes over what it takes for no call. That would lose the calls of
// a file that was taken for the wrong format, or that changes format midway, so those are rejected here.
func readWatched(format reader.Format, head reader.Head, in *reader.Input, out *reader.Sink) error {
	var signs signFinder
	strangers := newStrangers(out.Context(), format, in.TempDir)
	watchers := io.MultiWriter(&signs, strangers)
	watched := *in
	watched.Reader = bufio.NewReaderSize(io.TeeReader(in.Reader, watchers), in.Size())
	if err := format.Read(&watched, out); err != nil {
		return err
	}
	strangers.finish()
	for _, found := range strangers.found {
		out.Reject(found.line, fmt.Errorf("from here it looks like %s, but the file is read as %s; "+
			"put each format in a file of its own", found.title, format.Title))
		out.Source.Rejected += found.later
	}
	if out.Source.Calls > 0 || out.Source.Rejected > 0 {
		return nil
	}
	proofs, mayMention := mayOnlyMentionCalls[format.Name]
	lacks := func(proof string) bool { return !strings.Contains(head.Text, proof) }
	switch {
	case mayMention && !slices.ContainsFunc(proofs, lacks):
	case signs.found:
		out.Reject(1, fmt.Errorf("it seems to hold tool calls, but none was found when it was read as %s; "+
			"name its format with --from, or say where the calls are with --map", format.Title))
	case !slices.Contains(onlyCallsAct, format.Name) && ShowsActions(head, false):
		out.Doubt(UnreadActions)
	}
	return nil
}
