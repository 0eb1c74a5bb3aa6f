package intake

import "bytes"

type unknownFormat struct{ looksLike string }

func (u unknownFormat) Error() string { return "not call records: it looks like " + u.looksLike }

func readAny(in *input, out *sink) error {
	if head := bytes.TrimSpace(in.head()); len(head) > 0 && !bytes.ContainsAny(head, "{[") {
		return unknownFormat{"plain text"}
	}
	out.Format = "calls"
	return readRecords(in, out)
}
