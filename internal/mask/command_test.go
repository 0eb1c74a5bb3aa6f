package mask

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// password is invented. It is too short to be found by its form.
const password = "plover8Plover9x"

// commandsIn reads a command from each line of a file. SECRET marks the secret, and ⏎ a line break.
func commandsIn(t testing.TB, name string) []string {
	text, err := os.ReadFile("testdata/" + name)
	testkit.OK(t, err)
	commands := strings.Split(strings.TrimSpace(string(text)), "\n")
	for i := range commands {
		commands[i] = strings.ReplaceAll(commands[i], "⏎", "\n")
	}
	return commands
}

// with puts a value in the place of the last SECRET, since a variable's name may have that word too.
func with(command, value string) string {
	at := strings.LastIndex(command, "SECRET")
	return command[:at] + value + command[at+len("SECRET"):]
}

func TestOnlyTheSecretOfACommandIsHidden(t *testing.T) {
	for _, command := range commandsIn(t, "commands.txt") {
		for _, secret := range []string{password, "ploverplover", "Ab@plover4+plover!"} {
			got, want := Default().Text(with(command, secret)), with(command, placeholder)
			if got != want {
				t.Errorf("%s\nshows as %s", with(command, secret), got)
			}
		}
		if got := Default().Name(with(command, password)); strings.Contains(got, "plover") {
			t.Errorf("as a rule's name: %s", got)
		}
	}
}

// No rule is fitted to these commands, so they show how masking does on programs that it has never heard of.
// To fit a rule to one, move it to commands.txt.
func TestHeldBackCommands(t *testing.T) {
	const mostShown = 2
	var shown []string
	for _, command := range commandsIn(t, "commands_held_back.txt") {
		if got := Default().Text(with(command, password)); strings.Contains(got, "plover") {
			shown = append(shown, got)
		}
	}
	if len(shown) > mostShown {
		t.Errorf("these show their secret:\n%s", strings.Join(shown, "\n"))
	}
}

func TestCommandsWithoutASecretStay(t *testing.T) {
	for _, command := range commandsIn(t, "readable.txt") {
		if got := Default().Text(command); got != command {
			t.Errorf("%s\nshows as %s", command, got)
		}
	}
}

func TestAListOfWordsIsMaskedAsItsCommandIs(t *testing.T) {
	for _, command := range commandsIn(t, "commands.txt") {
		command = with(command, password)
		forms := []any{[]string{"bash", "-lc", command}}
		if words, err := shell.Fields(command, func(string) string { return "" }); err == nil {
			forms = append(forms, words, map[string]any{"command": words[0], "args": words[1:]})
		}
		for _, form := range forms {
			text, err := json.Marshal(map[string]any{"run": form})
			testkit.OK(t, err)
			root := jsontree.Parse(string(text))
			shown := Default().Excerpt(root, 1000)
			root.Leaves("", func(path string, leaf jsontree.Value) { shown += Default().Leaf(root, leaf, path, 1000) })
			if strings.Contains(shown, "plover") {
				t.Errorf("%s shows as %s", text, shown)
			}
		}
	}
}

func TestLongHexIsAKeyUnlessSomethingCallsItAHash(t *testing.T) {
	const hex = "3f786850e387550fdab836ed7e6dc881de23001b"
	for text, readable := range map[string]bool{
		`{"commit_sha": "` + hex + `"}`: true, "git show " + hex: true, "ls .cache/" + hex: true,
		"./upload " + hex: false, "git clone https://" + hex + "@a.example/r": false,
		"GH_TOKEN=" + hex + " gh pr list": false,
	} {
		if got := Default().JSON(text); strings.Contains(got, hex) != readable {
			t.Errorf("%s shows as %s", text, got)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, command := range commandsIn(f, "commands.txt") {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const token = "ghp_plover0123456789plover"
		Default().Name(text)
		Default().JSON(text)
		if got := Default().Text(text + " " + token); strings.Contains(got, token) {
			t.Errorf("shows as %s", got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	const command = `cd /srv/shop && git log --oneline -5 | grep -v "wip" && docker compose exec db mysql -uroot -pabc`
	for b.Loop() {
		Default().Text(command)
	}
}
