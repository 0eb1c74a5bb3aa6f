package tables

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// What spreadsheets and databases make of values.
var (
	serialDate = regexp.MustCompile(`^\d{1,6}([.,]\d+)?$`)
	rounded    = regexp.MustCompile(`^\d[.,]\d{1,9}E\+\d\d$`)
	noValue    = regexp.MustCompile(`^(NULL|null|NaN|nan|N/A|n/a|#N/A|NA|None|\\N|-)$`)
	// decimalComma leaves out 1,234, which could be either.
	decimalComma = regexp.MustCompile(`^(0,\d+|\d+,(\d\d?|\d{4,}))$`)
)

// cellValue is a field's JSON, or empty for none.
func cellValue(field string, v gjson.Result) (string, error) {
	switch {
	case v.Type == gjson.Null || field != "result" && field != "tool" && noValue.MatchString(v.Str):
		return "", nil
	case (field == "id" || field == "session" || field == "time") && rounded.MatchString(v.Str):
		return "", fmt.Errorf(
			"%q has been rounded by a spreadsheet; format the column as text and export it again", field)
	case field == "arguments":
		return string(reader.Arguments(v)), nil
	case field == "live" || field == "protocol":
		return reader.Unquoted(v).Raw, nil
	case field == "time" && serialDate.MatchString(reader.Text(v)):
		return "", errors.New(`"time" looks like a spreadsheet's day number; format the column as 2026-07-28 09:30:00`)
	case (strings.HasSuffix(field, "_ms") || field == "cost_usd") && decimalComma.MatchString(v.Str):
		return `"` + strings.Replace(v.Str, ",", ".", 1) + `"`, nil
	case strings.HasSuffix(field, "reason_codes") && v.Type == gjson.String:
		codes, err := json.Marshal(strings.FieldsFunc(v.Str, isListPunctuation))
		return string(codes), err
	}
	return v.Raw, nil
}

func isListPunctuation(r rune) bool { return strings.ContainsRune(` ,;[]"'`, r) }
