package mask

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// mostArguments is how far behind a program's name its secrets are looked for.
const mostArguments = 200

// A usage is one way in which programs take a secret that no name gives away. Its lists have spaces between the items.
type usage struct {
	programs string
	// with lists words of which the arguments must have one, such as a subcommand.
	with string
	// flags take the secret as the next word, or attached. attached take it in that way alone.
	flags, attached string
	// separator, if set, parts a user's name from the secret.
	separator string
	// operand says which of the words after the one in with, flags aside, is the secret: 1 for the first, or last.
	operand int
	// everyOperand has each word with the separator hold a secret.
	everyOperand bool
	// runsCommand says that only the first two words are the program's own, and the rest another command.
	runsCommand bool
}

const last = -1

var usages = []usage{
	// Databases and brokers
	{programs: "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump", attached: "-p"},
	{programs: "mysqladmin", with: "password", operand: 1},
	{programs: "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell", flags: "-p"},
	{programs: "redis-cli valkey-cli redis-benchmark", flags: "-a"},
	{programs: "redis-cli valkey-cli", with: "AUTH auth", operand: last},
	{programs: "sqlcmd bcp osql mosquitto_pub mosquitto_sub ipmitool", flags: "-P"}, //nolint:misspell // a name
	{programs: "sqlplus expdp impdp", separator: "/", everyOperand: true},
	{programs: "rabbitmqctl", with: "add_user change_password authenticate_user", operand: 2},
	{programs: "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", flags: "-w"},

	// Clients
	{programs: "curl", flags: "-u --user -U --proxy-user", separator: ":"},
	{programs: "http https xh", flags: "-a --auth", separator: ":"},
	{programs: "smbclient rpcclient", flags: "-U --user", separator: "%"},
	{programs: "etcdctl", flags: "--user", separator: ":"},
	{programs: "lftp", flags: "-u", separator: ","},
	{programs: "xfreerdp", attached: "/p:"},
	{programs: "snmpwalk snmpget snmpset", flags: "-c -A -X"},
	{programs: "nmcli", with: "password", operand: 1},
	{programs: "sshpass", flags: "-p", runsCommand: true},

	// Registries, clouds and stores of secrets
	{programs: "login twine", flags: "-p"},
	{programs: "vault cargo wandb", with: "login unseal", operand: 1},
	{programs: "doctl", flags: "-t"},
	{programs: "pulumi", with: "--secret", operand: 2},
	{programs: "mc", with: "set", operand: 4},
	{programs: "bundle", with: "config", separator: ":", operand: last},
	{programs: "nuget", flags: "-k"},
	{programs: "user-secrets", with: "set", operand: 2},
	{programs: "secret secrets", with: "set create", flags: "-b --body --value"},
	{programs: "secret secrets", with: "set create", separator: "=", everyOperand: true},
	{programs: "secret", with: "create generic", flags: "--from-literal", separator: "="},
	{programs: "put-parameter", with: "SecureString", flags: "--value"},

	// Keys, archives and accounts
	{programs: "ssh-keygen", flags: "-N -P"},
	{programs: "openssl", with: "enc aes-256-cbc", flags: "-k -K"},
	{programs: "htpasswd", with: "-b -bc -cb -nb -bn -Bb -bB -Bbn -nbB -Bbc", operand: last},
	{programs: "zip unzip", flags: "-P"},
	{programs: "7z 7za 7zz rar unrar", attached: "-p"},
	{programs: "useradd usermod", flags: "-p"},
	{programs: "security", with: "unlock-keychain create-keychain", flags: "-p"},
	{programs: "security", with: "import add-generic-password add-internet-password", flags: "-P -w"},
}

var programs = sync.OnceValue(func() map[string][]usage {
	byName := map[string][]usage{}
	for _, u := range usages {
		for name := range strings.FieldsSeq(u.programs) {
			byName[name] = append(byName[name], u)
		}
	}
	return byName
})

var (
	// ports shows that a program's name was only an image's or a container's, as in docker run --name mongo -p 1:2.
	ports     = regexp.MustCompile(`^[\d.]+(?::\d+)+(?:/\w+)?$`)
	isAddress = regexp.MustCompile(`^\w+://`)
	// shortFlags are several in one word, of which the last may take a value.
	shortFlags = regexp.MustCompile(`^-[A-Za-z]{2,6}$`)
)

func (u usage) secrets(arguments []word) (found []word) {
	if u.runsCommand {
		arguments = arguments[:min(len(arguments), 2)]
	}
	needed := strings.Fields(u.with)
	with := slices.IndexFunc(arguments, func(w word) bool { return slices.Contains(needed, w.text) })
	if u.with != "" && with < 0 {
		return nil
	}
	for _, value := range append(u.flagValues(arguments), u.operands(arguments[with+1:])...) {
		switch {
		case ports.MatchString(value.text), u.separator != "" && isAddress.MatchString(value.text):
		case u.separator == "":
			found = append(found, value)
		case u.separator == "/" && strings.Contains(value.text, "@"): // Oracle's user/password@database
			found = append(found, after(value.slice(0, strings.LastIndex(value.text, "@")), u.separator)...)
		default:
			found = append(found, after(value, u.separator)...)
		}
	}
	return found
}

func (u usage) operands(arguments []word) []word {
	if u.operand == 0 && !u.everyOperand {
		return nil
	}
	operands := slices.DeleteFunc(slices.Clone(arguments), func(w word) bool { return strings.HasPrefix(w.text, "-") })
	switch {
	case u.everyOperand || len(operands) == 0:
		return operands
	case u.operand == last:
		return operands[len(operands)-1:]
	case u.operand <= len(operands):
		return operands[u.operand-1 : u.operand]
	}
	return nil
}

func (u usage) flagValues(arguments []word) (values []word) {
	for flag := range strings.FieldsSeq(u.flags + " " + u.attached) {
		isShort := len(flag) == len("-p")
		for i, w := range arguments {
			endsCluster := isShort && u.separator != "" && shortFlags.MatchString(w.text) &&
				strings.HasSuffix(w.text, flag[1:])
			switch {
			case w.text == flag || endsCluster:
				if u.attached == "" && i+1 < len(arguments) && !strings.HasPrefix(arguments[i+1].text, "-") {
					values = append(values, arguments[i+1])
				}
			case strings.HasPrefix(w.text, flag+"="):
				values = append(values, w.from(len(flag)+1))
			case (isShort || u.attached != "") && strings.HasPrefix(w.text, flag):
				values = append(values, w.from(len(flag)))
			}
		}
	}
	return values
}
