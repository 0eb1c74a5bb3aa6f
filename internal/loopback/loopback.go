// Package loopback tells this machine's addresses from others.
package loopback

import (
	"net"
	"strings"
)

// Is reports whether a host, with or without a port, is this machine.
func Is(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}
