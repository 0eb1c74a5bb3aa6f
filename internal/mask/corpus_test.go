package mask_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// realCommands are the different shell commands in the corpus of coding agents' transcripts.
func realCommands(t *testing.T) (commands []string) {
	corpus := os.Getenv("WOULDDENY_CORPUS")
	if corpus == "" {
		t.Skip("set WOULDDENY_CORPUS to a folder that has coding agents' transcripts in transcripts/")
	}
	traffic, err := capture.Open([]string{filepath.Join(corpus, "transcripts")}, capture.Options{})
	testkit.OK(t, err)
	_, err = traffic.Records(t.Context(), func(call *record.Record) error {
		if call.Arguments == "" {
			return nil
		}
		jsontree.Parse(string(call.Arguments)).Leaves("", func(path string, leaf jsontree.Value) {
			if (path == "command" || path == "cmd") && leaf.Text() != "" {
				commands = append(commands, strings.Clone(leaf.Text()))
			}
		})
		return nil
	})
	testkit.OK(t, err)
	slices.Sort(commands)
	return slices.Compact(commands)
}

var emails = regexp.MustCompile(`[\w.+-]+@(?:[\w-]+\.)+[a-z]+\b`)

func syntheticSecret(random *rand.Rand) string {
	alphabets := []string{
		"abcdefghijklmnopqrstuvwxyz",
		"0123456789abcdef",
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+!_",
	}
	alphabet, secret := alphabets[random.IntN(len(alphabets))], make([]byte, 10+random.IntN(21))
	for i := range secret {
		secret[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(secret)
}

func TestBothErrorsOnRealCommands(t *testing.T) {
	commands, changed := realCommands(t), 0
	for _, command := range commands {
		// An e-mail address is meant to be masked, and most commit messages have one.
		shown := mask.Default().Text(command)
		if shown != command && shown != emails.ReplaceAllString(command, "[email]") {
			changed++
		}
	}
	t.Logf("%d of %d commands have more masked than e-mail addresses", changed, len(commands))
	if changed > len(commands)/50 {
		t.Error("too much is masked")
	}
	for _, table := range []string{"commands.txt", "commands_held_back.txt"} {
		carriers, random, missed := mask.CommandsIn(t, table), rand.New(rand.NewPCG(1, 2)), 0
		for i, command := range commands {
			secret := syntheticSecret(random)
			lines := []string{command, mask.With(carriers[i%len(carriers)], secret)}
			random.Shuffle(len(lines), func(a, b int) { lines[a], lines[b] = lines[b], lines[a] })
			shown := mask.Default().Text(strings.Join(lines, "\n"))
			if strings.Contains(shown, secret[:8]) || strings.Contains(shown, secret[len(secret)-8:]) {
				missed++
			}
		}
		t.Logf("%s: %d of %d planted secrets are shown", table, missed, len(commands))
		if missed > len(commands)/4 {
			t.Error("too many are missed")
		}
	}
}
