package history

import (
	"slices"
	"strings"
	"unique"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Reads is what a policy reads of earlier calls, beside their tool, status and time. No more is kept.
type Reads struct{ Arguments, Result Part }

// Part is how much of a JSON value is read. The zero value is none of it.
type Part struct {
	Whole bool
	// Members are the keys of an object that are read. Of a list or a text, only its kind is then kept.
	Members []string
}

// Union is what two rules read together.
func (r Reads) Union(other Reads) Reads {
	return Reads{Arguments: r.Arguments.union(other.Arguments), Result: r.Result.union(other.Result)}
}

func (p Part) union(other Part) Part {
	return Part{Whole: p.Whole || other.Whole, Members: slices.Concat(p.Members, other.Members)}
}

func (p Part) isRead() bool { return p.Whole || len(p.Members) > 0 }

// Keeper writes its workspace's current call into logs. It belongs to the workspace's goroutine.
type Keeper struct {
	workspace *engine.Workspace
	reads     Reads
	doc       jsontree.Doc
	// kept is the workspace's call as of that serial, so that the logs of both modes share its texts.
	kept   Call
	serial uint64
}

// NewKeeper keeps what the policy reads.
func NewKeeper(w *engine.Workspace, reads Reads) *Keeper { return &Keeper{workspace: w, reads: reads} }

// Add lists a call that the policy lets run, unless its record says that it did not. One with neither status nor
// result is Running until End.
func (k *Keeper) Add(log *Log) {
	call := k.workspace.Call()
	if call.Session == "" || wasStopped(call) || log.overflowed {
		return
	}
	c := k.current()
	if call.Status == "" && call.Result == "" {
		c.Status, c.key = Running, keyOf(call)
	}
	log.add(c)
}

// End notes how a Running call ended, and takes it out if it never ran. It does nothing for any other call.
func (k *Keeper) End(log *Log) {
	if log.running == 0 {
		return
	}
	call := k.workspace.Call()
	switch at := log.findRunning(keyOf(call)); {
	case at < 0:
	case wasStopped(call):
		log.removeRunning(at)
	default:
		ended := k.current()
		log.end(at, ended.Status, ended.Result)
	}
}

func wasStopped(call *toolcall.Call) bool {
	return call.Status == toolcall.StatusBlocked || call.Status == toolcall.StatusHeld
}

// keyOf is never 0.
func keyOf(call *toolcall.Call) int64 {
	name := call.ID
	if name == "" {
		name = call.Tool + " " + string(call.Arguments)
	}
	return int64(xxh3.HashString(name) | 1)
}

func (k *Keeper) current() Call {
	if k.serial == k.workspace.Serial() {
		return k.kept
	}
	call := k.workspace.Call()
	k.serial = k.workspace.Serial()
	k.kept = Call{Tool: interned(call.Tool), Status: interned(call.Status), Time: call.Time.UTC()}
	k.kept.Arguments = k.part(k.reads.Arguments, call.Arguments)
	if k.reads.Result.isRead() {
		k.kept.Result = k.part(k.reads.Result, decoded(call.Result))
	}
	return k.kept
}

// interned is a copy that the calls of all sessions share.
func interned(name string) string { return unique.Make(name).Value() }

// decoded is the JSON that a text holds, or else the value itself.
func decoded(value toolcall.JSON) toolcall.JSON {
	if !strings.HasPrefix(string(value), `"`) {
		return value
	}
	text := jsontree.Unquote(string(value))
	if jsontree.Deeper(text, toolcall.MaxDepth) || !gjson.Valid(text) {
		return value
	}
	return toolcall.JSON(strings.TrimSpace(text))
}

// part copies what is read of a value.
func (k *Keeper) part(read Part, value toolcall.JSON) toolcall.JSON {
	switch {
	case value == "" || !read.isRead():
		return ""
	case read.Whole:
		return toolcall.JSON(strings.Clone(string(value)))
	}
	switch parsed := k.doc.Parse(string(value)); parsed.Kind() {
	case jsontree.String:
		return `""`
	case jsontree.Array:
		return "[]"
	case jsontree.Object:
		var members []string
		for item := range parsed.Items() {
			if key := item.Key(); slices.Contains(read.Members, key) {
				members = append(members, string(toolcall.Text(key))+":"+item.Raw())
			}
		}
		return toolcall.JSON("{" + strings.Join(members, ",") + "}")
	}
	return toolcall.JSON(strings.Clone(string(value)))
}
