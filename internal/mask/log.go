package mask

import "log/slog"

// Logged masks an error, which may quote a call. Any other value in a log line is the program's own, such as the
// address with the token that opens the console.
func Logged(value any) any {
	if err, ok := value.(error); ok {
		return Default().Text(err.Error())
	}
	return value
}

// LogAttr is Logged as a [slog.HandlerOptions.ReplaceAttr].
func LogAttr(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindAny {
		attr.Value = slog.AnyValue(Logged(attr.Value.Any()))
	}
	return attr
}
