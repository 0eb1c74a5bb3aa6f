package claude

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/shell"
)

// A client is a program that connects to the addresses among its arguments.
type client struct {
	// valued are the options whose value is no address to connect to.
	valued string
	// commands are the subcommands that connect. Without any, the program always does.
	commands string
	// takesHosts says that an address needs no scheme.
	takesHosts bool
}

var clients = map[string]client{
	"curl": {takesHosts: true, valued: `-A -b -c -C -d -D -e -E -F -H -K -m -o -r -T -u -U -w -x -X -y -Y -z --data
		--data-raw --data-binary --data-urlencode --json --form --header --referer --output --user --user-agent --cookie
		--cookie-jar --config --cert --cacert --key --upload-file --write-out --proxy --dump-header
		--request --resolve`},
	"wget": {takesHosts: true, valued: `-O -o -a -i -P -U -e -t -T --output-document --output-file --header --referer
		--post-data --post-file --user-agent`},
	"git": {commands: "clone fetch pull push ls-remote", valued: "-C -c -b -o"},
	"pip": {commands: "install download"}, "pip3": {commands: "install download"},
	"npm": {commands: "install i add"}, "pnpm": {commands: "install i add"}, "yarn": {commands: "add"},
}

var (
	bareAddress = regexp.MustCompile(`^(?:[\w-]+\.)+[\w-]*[a-zA-Z][\w-]*(?::\d+)?(?:[/?]|$)|^\d+(?:\.\d+){3}\b`)
	// scpAddress is git's user@host:path.
	scpAddress = regexp.MustCompile(`^[\w.-]+@([\w-]+(?:\.[\w-]+)+):`)
	// authority stops before the path, which may have variables.
	authority = regexp.MustCompile(`^[a-zA-Z][\w+]*://[^/?#]+`)
)

// hostsOf gives the addresses that a command is seen to connect to. Those of this machine are left out, since what
// they reach depends on the operating system.
func hostsOf(words []shell.Word) (all []*url.URL) {
	c, known := clients[path.Base(programOf(words))]
	if !known {
		return nil
	}
	named := operandsOf(words[1:], strings.Fields(c.valued))
	if c.commands != "" && (len(named) == 0 || !slices.Contains(strings.Fields(c.commands), named[0])) {
		return nil
	}
	for _, text := range named {
		if match := scpAddress.FindStringSubmatch(text); match != nil && !c.takesHosts {
			text = "ssh://" + match[1]
		} else if c.takesHosts && bareAddress.MatchString(text) {
			text = "http://" + text
		}
		address, err := url.Parse(authority.FindString(withoutCredentials(text)))
		if err != nil || address.Scheme == "file" || strings.ContainsAny(address.Host, "$`{") {
			continue
		}
		if !slices.Contains([]string{"", "localhost", "127.0.0.1", "::1", "0.0.0.0"}, address.Hostname()) {
			all = append(all, address)
		}
	}
	return all
}

var credentials = regexp.MustCompile(`^([\w+]+://)[^/?#]*@`)

// withoutCredentials drops them from a URL, where they are often variables.
func withoutCredentials(address string) string { return credentials.ReplaceAllString(address, "$1") }

// operandsOf leaves out options and their values, also that of the last of several short options, as in -so FILE.
func operandsOf(arguments []shell.Word, valued []string) (all []string) {
	isValued := func(letter rune) bool { return slices.Contains(valued, "-"+string(letter)) }
	for i := 0; i < len(arguments); i++ {
		switch word := arguments[i].Value; {
		case !strings.HasPrefix(word, "-"):
			all = append(all, word)
		case strings.HasPrefix(word, "--"):
			if slices.Contains(valued, word) {
				i++
			}
		case strings.IndexFunc(word, isValued) == len(word)-1:
			i++
		}
	}
	return all
}

// limitsOnHost is the ruling on a connection. One to a host that is on no list asks, unless the list is locked.
func (q *request) limitsOnHost(address *url.URL) ruling {
	if q.box.ownProxy {
		return perhaps(denies, "a proxy of your own decides on the sandbox's connections")
	}
	if denying := q.box.findHost(deniedHostsKey, address); denying != nil {
		return byRule(denies, denying)
	}
	if q.box.findHost(allowedHostsKey, address) != nil {
		return ruling{}
	}
	if lock := cmp.Or(q.box.switches[managedHostsKey], q.box.switches[strictHostsKey]); lock != nil {
		return byRule(denies, lock)
	}
	return byDefault(protects, "the host is not among the sandbox's allowed domains")
}

func (s *sandbox) findHost(key string, address *url.URL) *rule {
	host := normalHost(address.Hostname())
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443", "ssh": "22"}[address.Scheme])
	for _, l := range s.lists[key] {
		listed := url.URL{Host: l.text}
		name := normalHost(listed.Hostname())
		matches := name == host || name == "*" || strings.HasPrefix(name, "*.") && strings.HasSuffix(host, name[1:])
		if matches && (listed.Port() == "" || listed.Port() == port) {
			return l.rule
		}
	}
	return nil
}
