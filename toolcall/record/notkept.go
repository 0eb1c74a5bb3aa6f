package record

import (
	"crypto/md5"
	"encoding/hex"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// NotKept stands in for the payloads that a call had and its record lacks, so that calls can still be told apart.
// Each field is a Fingerprint, or empty if the record has that payload or the call had none.
type NotKept struct {
	// Arguments is of their text as it was, and Compact of the same without spacing.
	Arguments, Compact string
	Result             string
	// Extra is of the other fields, if they have a logged query.
	Extra       string
	UserRequest string
}

// Fingerprint is MD5 because DuckDB can work that out too, for the payloads that it has. It guards nothing.
func Fingerprint(payload toolcall.JSON) string {
	sum := md5.Sum([]byte(payload))
	return hex.EncodeToString(sum[:])
}

// NotKept says which payloads the record lacks.
func (r *Record) NotKept() (n NotKept) {
	var rest string
	n.Arguments, rest, _ = strings.Cut(r.Fingerprints, ",")
	n.Compact, rest, _ = strings.Cut(rest, ",")
	n.Result, rest, _ = strings.Cut(rest, ",")
	n.Extra, n.UserRequest, _ = strings.Cut(rest, ",")
	return n
}

func (r *Record) setNotKept(n NotKept) {
	r.Fingerprints = ""
	if n != (NotKept{}) {
		r.Fingerprints = n.Arguments + "," + n.Compact + "," + n.Result
	}
	if n.Extra != "" || n.UserRequest != "" {
		r.Fingerprints += "," + n.Extra
	}
	if n.UserRequest != "" {
		r.Fingerprints += "," + n.UserRequest
	}
}

// DropPayloads takes the arguments, the result, the person's request and a logged query out of the record, and hands
// each to keep. Digest stays as it is.
func (r *Record) DropPayloads(keep func(fingerprint string, payload toolcall.JSON)) {
	n := r.NotKept()
	if r.Arguments != "" {
		n.Arguments = Fingerprint(r.Arguments)
		n.Compact = Fingerprint(toolcall.JSON(appendCompact(nil, string(r.Arguments))))
		keep(n.Arguments, r.Arguments)
	}
	if r.Result != "" {
		n.Result = Fingerprint(r.Result)
		keep(n.Result, r.Result)
	}
	if r.UserRequest != "" {
		n.UserRequest = Fingerprint(toolcall.JSON(r.UserRequest))
		keep(n.UserRequest, toolcall.JSON(r.UserRequest))
	}
	if query, found := r.Query(); found && n.Extra == "" {
		n.Extra = Fingerprint(r.Extra)
		keep(n.Extra, r.Extra)
		r.SetQuery(toolcall.Query{Path: query.Path, Erased: []string{"/input", "/result"}})
		r.SetClaims("") // they were a part of the input
	}
	r.Arguments, r.Result, r.UserRequest = "", "", ""
	r.setNotKept(n)
}

// RestorePayloads puts back those that find has. It gives the empty text for the others.
func (r *Record) RestorePayloads(find func(fingerprint string) toolcall.JSON) {
	n := r.NotKept()
	if n.Arguments != "" {
		r.Arguments = find(n.Arguments)
		if r.Arguments != "" {
			n.Arguments, n.Compact = "", ""
		}
	}
	if n.Result != "" {
		r.Result = find(n.Result)
		if r.Result != "" {
			n.Result = ""
		}
	}
	if n.UserRequest != "" {
		r.UserRequest = string(find(n.UserRequest))
		if r.UserRequest != "" {
			n.UserRequest = ""
		}
	}
	if n.Extra != "" {
		if extra := find(n.Extra); extra != "" {
			r.Extra, n.Extra = extra, ""
		}
	}
	r.setNotKept(n)
}

func (r *Record) hadArguments() bool { return r.Arguments != "" || r.NotKept().Arguments != "" }

// takeArguments and its like copy another record's payload or its stand-in. None gives up a payload for the stand-in
// of the same one.
func (r *Record) takeArguments(from *Record) {
	own, other := r.NotKept(), from.NotKept()
	if !from.hadArguments() || other.Arguments != "" && other.Arguments == Fingerprint(r.Arguments) {
		return
	}
	r.Arguments, own.Arguments, own.Compact = from.Arguments, other.Arguments, other.Compact
	r.setNotKept(own)
}

func (r *Record) takeResult(from *Record) {
	own, other := r.NotKept(), from.NotKept()
	if from.Result == "" && (other.Result == "" || other.Result == Fingerprint(r.Result)) {
		return
	}
	r.Result, own.Result = from.Result, other.Result
	r.setNotKept(own)
}

func (r *Record) takeRequest(from *Record) {
	own, other := r.NotKept(), from.NotKept()
	same := other.UserRequest == "" || other.UserRequest == Fingerprint(toolcall.JSON(r.UserRequest))
	if from.UserRequest == "" && same {
		return
	}
	r.UserRequest, own.UserRequest = from.UserRequest, other.UserRequest
	r.setNotKept(own)
}

func (r *Record) takeExtra(from *Record) {
	own, other := r.NotKept(), from.NotKept()
	if from.Extra == "" || other.Extra != "" && other.Extra == Fingerprint(r.Extra) {
		return
	}
	r.Extra, own.Extra = toolcall.MergeExtra(r.Extra, from.Extra), other.Extra
	r.setNotKept(own)
}
