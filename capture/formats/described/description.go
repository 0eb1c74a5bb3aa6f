// Package described reads the formats that differ only in where the same few fields lie.
//
// Each format is a description in a file of its own: a tree of shapes that says which objects of a document are
// calls, which are results, and which say in what session they happened. One reader follows every description.
package described

import (
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

const uuid = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

// A description says how one producer's logs are laid out.
type description struct {
	name, title string
	aliases     []string
	remedies    reader.Remedies

	// recognise holds for one of the first documents of a log, and for no document of another format.
	recognise condition
	// owns holds for the log's other kinds of document. A foreign document that mentions a call is rejected.
	owns   condition
	shapes []shape

	// agent names the agent where the log does not.
	agent string
	// manySessions says that a file may mix sessions, so that calls which name none must stay without one.
	// Otherwise they share a session, which is named after how it starts.
	manySessions bool
	// sessionFile finds the session in a file's path, and subagentFile matches the path of a sub-agent's log.
	sessionFile, subagentFile *regexp.Regexp
	// restates says that a call is written again, under the same id, as it proceeds.
	restates bool
	// cutMarks are what the producer writes into a result that it has shortened or moved elsewhere.
	cutMarks []string
	// doubt says why a file with calls cannot be read soundly where it lies, or nothing.
	doubt func(file string) string
}

// A shape is one kind of object in a document. Every field is optional.
type shape struct {
	// at leads from the enclosing shape's object to this shape's objects, through any lists on the way.
	// Without it, they are the same object.
	at path
	// unpack stands in for at where the objects must first be made, as from XML in a text.
	unpack func(gjson.Result) []gjson.Result
	when   condition

	// These hold for the object and all that is inside it.
	session, agent, cwd, time path
	// sessionBy names a session that has no id in one place. It is given the enclosing session.
	sessionBy func(object gjson.Result, enclosing string) string
	// attachments is an object of long texts, to which arguments and results refer by attachment://KEY.
	attachments path
	// ledByAgent holds where the user is another agent. With againLed, so it is in all that again leads to.
	ledByAgent condition
	againLed   bool
	// header makes session, cwd and ledByAgent hold for the later documents too.
	header bool
	// opens says that a session without an id starts here.
	opens bool
	// answers says that the model answers here, so that its earlier calls will get no result without an id.
	answers bool

	request *request
	turn    *turn
	call    *call
	result  *result
	// unreadable is the reason to reject the object.
	unreadable string

	inside []shape
	// again leads to objects of this same shape, such as a sub-agent's.
	again path
}

// A call says where an object has the parts of a call.
type call struct {
	id, tool, server, arguments path
	// named is the tool's name, where the shape implies it.
	named string
	// argumentsBy stands in for arguments where no path leads to them.
	argumentsBy func(gjson.Result) gjson.Result
	statuses    []status
	// finish adds what no other field describes.
	finish func(object gjson.Result, found *toolcall.Call)
	// view names one of several lists that each tell of the same calls. The nth call with some id in one view is
	// the nth with that id in the others, since some models use an id more than once.
	view string
	// byOrder says that its result may lack its id.
	byOrder bool
	// echo says that what is already known of the call is more exact.
	echo bool
}

// A result says where an object has the outcome of a call.
type result struct {
	// id is that of the call. A result without one answers the oldest call that has neither an id nor a result,
	// or, with latest, the last call if that has no result.
	id     path
	latest bool
	// These narrow that choice: the call's tool, by path or by name, and the text of one of its arguments.
	tool, subject path
	named         string
	value         path
	// end is when the call ended, if that is not the object's time.
	end path
	// statuses are tried in order. If none holds, the call succeeded.
	statuses []status
	// cut holds if the value is not whole.
	cut condition
	// optional says that the object may belong to something other than a call.
	optional bool
	// early says that it may be written just before its call.
	early bool
	// view and echo are as in a call.
	view string
	echo bool
}

// A status is how a call ended if a condition holds.
type status struct {
	name string
	when condition
}

func statusOf(statuses []status, object gjson.Result) string {
	at := slices.IndexFunc(statuses, func(s status) bool { return s.when(object) })
	if at < 0 {
		return ""
	}
	return statuses[at].name
}

func (d description) format() reader.Format {
	return reader.Format{
		Name:      d.name,
		Aliases:   d.aliases,
		Title:     d.title,
		Remedies:  d.remedies,
		Recognise: d.recognises,
		Read:      d.read,
	}
}

// recognises looks only at the documents' own keys, since a call's arguments or result may hold anything.
func (d description) recognises(head reader.Head) bool {
	const mostDocuments = 20 // a program may log its start first
	if !head.IsJSON() {
		return false
	}
	found, tried := false, 0
	try := func(_, document gjson.Result) bool {
		found = d.recognise(document)
		tried++
		return !found && tried < mostDocuments
	}
	gjson.ForEachLine(head.Text, func(value gjson.Result) bool {
		if !value.IsArray() {
			return try(value, value)
		}
		value.ForEach(try)
		return !found && tried < mostDocuments
	})
	return found
}
