package claude

import (
	"net/url"
	"slices"
	"strings"
)

// documentationSites may be among the domains that Claude Code fetches without asking. Its manual does not list them.
const documentationSites = `anthropic.com claude.com modelcontextprotocol.io agentskills.io python.org cppreference.com
	oracle.com microsoft.com mozilla.org go.dev php.net swift.org kotlinlang.org ruby-doc.org rust-lang.org
	typescriptlang.org react.dev angular.io vuejs.org nextjs.org expressjs.com nodejs.org bun.sh jquery.com
	getbootstrap.com tailwindcss.com d3js.org threejs.org js.org jestjs.io reactrouter.com djangoproject.com
	palletsprojects.com tiangolo.com pydata.org numpy.org tensorflow.org pytorch.org scikit-learn.org matplotlib.org
	requests.readthedocs.io jupyter.org laravel.com symfony.com wordpress.org spring.io hibernate.org apache.org
	gradle.org asp.net nuget.org blazor.net reactnative.dev flutter.dev developer.apple.com developer.android.com
	keras.io huggingface.co kaggle.com mongodb.com redis.io postgresql.org mysql.com sqlite.org graphql.org prisma.io
	docs.aws.amazon.com cloud.google.com kubernetes.io docker.com terraform.io ansible.com vercel.com netlify.com
	heroku.com cypress.io selenium.dev unity.com unrealengine.com git-scm.com nginx.org`

func (q *request) fetch(address string) ruling {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Hostname() == "" {
		return q.unreadable("the URL has no host that can be read")
	}
	host := normalHost(parsed.Hostname())
	fits := func(r *rule) fit {
		if r.domain == "" {
			return no
		}
		if strings.ContainsFunc(host, func(c rune) bool { return c > '~' }) { // Claude Code sees it in Punycode
			return maybe
		}
		return surely(domainMatches(r.domain, host))
	}
	own := byDefault(prompts, noRule)
	if mayBePreapproved(host, parsed.Path) {
		own = perhaps(prompts, "the site may be one that Claude Code fetches without asking; add a rule for its domain")
	}
	return q.restrictions(q.ruleLists, fits).and(own.unless(q.find(q.allow, fits)))
}

func normalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// domainMatches lets a leading "*." stand for one or more labels. Any other star stays within its label.
func domainMatches(pattern, host string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == host
	}
	pattern, anyDepth := strings.CutPrefix(pattern, "*.")
	wanted, labels := strings.Split(pattern, "."), strings.Split(host, ".")
	if anyDepth {
		if len(labels) <= len(wanted) {
			return false
		}
		labels = labels[len(labels)-len(wanted):]
	}
	return slices.EqualFunc(wanted, labels, func(w, label string) bool { return parseWildcard(w).matches(label) })
}

func mayBePreapproved(host, path string) bool {
	for site := range strings.FieldsSeq(documentationSites) {
		if host == site || strings.HasSuffix(host, "."+site) {
			return true
		}
	}
	return host == "github.com" && strings.HasPrefix(path, "/anthropics")
}
