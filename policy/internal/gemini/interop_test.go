//go:build interop

package gemini

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

var simpleCommands = strings.Split(`npm test|npm  test|npm testing|npm "test"|git status|git push|git push --force|`+
	`git push origin --force|git commit -m "a; b"|git log -3|git -C src log|git -c a=b log|git branch -a|git branch x|`+
	`git diff --output=x|ls|ls ..|ls src/*.go|ls ~|ls ~/x|cat a|cat /etc/hosts|cat /project/a|cat $F|cat "${F}/a"|`+
	`cat .env|cat .env.example|head -n 3 a|head --lines=../a|tail -- -x|grep a b|grep -f ../a b|grep -r '^a$' .|cd|`+
	`cd src|cd ..|pwd|echo $?|echo 'a > b'|echo a#b|echo é|make|curl x|\curl x|/bin/curl x|rm a|rm -rf a|rm -r -f a|`+
	`sudo rm -f a|ln -sf a b|find . -name a|find . -delete|find / -name a|find . -exec ls {} \;|sed -n 1,3p a|`+
	`sed -i s/a/b/ a|base64 a|base64 -o a|rg a|rg -z a|export A=1|unset A|A=1|[ -f a ]|[[ -f a ]]|test -f a|let a=1|`+
	`((a++))|echo $((1+2))|echo ${a@P}|echo ${a:-b}|echo {a,b}|echo $'a\n'|wc -l a|true`, "|")

// Each A and B of a form stands for a command.
var forms = []string{
	"A", "A", "A", " A ", "A && B", "A || B", "A; B", "A;", "A\nB", "A\n", "A | B", "A |& B", "A & B", "A &", "(A)",
	"{ A; }", "! A", "time A", "env A", "X=1 A", "A > f", "A 2>&1", "A 2>/dev/null | B", "A < f", "A >f --force",
	">f A", "A &>> f", "A <<< x", "A # B", "# c\nA", "echo $(A)", `echo "$(A)"`, "echo `A`", "X=$(A)", "cat <(A)",
	"bash -c 'A'", `bash -c "A"`, "bash -lc 'A'", "/bin/sh -c 'A' x", "if A; then B; fi", "for f in a b; do A; done",
	"while A; do B; done", "f() { A; }", "case a in a) A;; esac", "A \\\n -x", "A\t-x", "A &&\n B",
	"cat <<EOF\nA\nEOF", "cat <<'EOF' > f\nA\nEOF\nB", "cat > f <<EOF\n$(A)\nEOF", "cat <<EOF | A\nx\nEOF",
	"git commit -m \"$(cat <<'EOF'\nA\nEOF\n)\"",
}

func generatedCalls() []toolcall.Call {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	simple := func() string { return pick(simpleCommands) }
	fill := func(inner func() string) string {
		return strings.NewReplacer("A", inner(), "B", simple()).Replace(pick(forms))
	}
	var calls []toolcall.Call
	for _, command := range simpleCommands {
		calls = append(calls, commandCall(command))
	}
	for i := range 2000 {
		command := fill(simple)
		if i%4 == 0 {
			command = fill(func() string { return command })
		}
		others := pick([]string{"", "", "", "", `,"dir_path":"src"`, `,"dir_path":"/tmp"`, `,"description":"see .env"`,
			`,"additional_permissions":{"fileSystem":{"write":["/tmp"]}}`})
		calls = append(calls, toolCall(shellTool, fmt.Sprintf(`{"command":%s%s}`, toolcall.Text(command), others)))
	}
	tools := append(strings.Fields(`exit_plan_mode search_file_content other mcp_github_merge mcp_github_create_file
		mcp_github-x_merge mcp_docs_read mcp_docs discovered_tool_a`), append(askedTools, allowedTools...)...)
	for _, tool := range tools {
		for _, arguments := range []string{
			`{}`, `{"file_path":"src/a.go"}`, `{"file_path":"src/go.mod "}`, `{"path":"a/Dockerfile.dev"}`,
			`{"file":"a/.mk"}`, `{"file_path":"src/a.MK"}`, `{"content":"\u002eenv"}`, `{"agent_name":"generalist"}`,
			`{"b":{"y":[1000000000000000000000], "x":"\u00e9<"}, "a":1.0e2}`,
		} {
			calls = append(calls, toolCall(tool, arguments))
		}
	}
	return calls
}

func TestInteropGeminiCLIDecidesAlike(t *testing.T) {
	policies, _ := filepath.Glob("testdata/*.toml")
	calls := generatedCalls()
	theirs := realDecisions(t, policies, calls)
	undecided := 0
	for i, file := range policies {
		p := load(t, file)
		p.settings = engine.Settings{Home: "/home/user"}
		for j, call := range calls {
			switch ours := p.decide(&call, nil); ours.Action {
			case theirs[i][j]:
			case toolcall.Unknown:
				undecided++
			default:
				t.Errorf("%s: %s %s: got %s, Gemini CLI gives %s",
					file, call.Tool, call.Arguments, ours.Action, theirs[i][j])
			}
		}
	}
	total := len(policies) * len(calls)
	t.Logf("%d of %d decisions are UNKNOWN", undecided, total)
	if total == 0 || undecided > total/20 {
		t.Error("want at most one in twenty")
	}
}

func realDecisions(t *testing.T, policies []string, calls []toolcall.Call) (decisions [][]toolcall.Action) {
	t.Helper()
	core, err := filepath.Abs("../../../interop/node_modules/@google/gemini-cli-core")
	if err != nil {
		t.Fatal(err)
	}
	input, err := json.Marshal(map[string]any{"policies": policies, "calls": calls})
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	file := filepath.Join(home, "decisions.json")
	node := exec.CommandContext(t.Context(), "node", "testdata/engine.mjs", core, file)
	node.Stdin = bytes.NewReader(input)
	node.Env = append(os.Environ(), "HOME="+home)
	if output, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v (has .ci/install run?)\n%s", err, output)
	}
	written, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(written, &decisions)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decisions
}
