package cedar

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
)

var toolHiveSign = lazily(`(?m)(?:^|[{,])\s*"?(?:type"?\s*:\s*["']?cedarv1\b|` +
	`apiVersion"?\s*:\s*["']?toolhive\.stacklok\.dev/)|^incomingAuth:|\\"cedarv1\\"`)

func isToolHiveConfig(source engine.Source) bool {
	return hasExtension(source, ".json", ".yaml", ".yml") && toolHiveSign().MatchString(source.Text)
}

// An authorization is one server's rules, entities and options, wherever they are written.
type authorization struct {
	items    []passage
	entities passage
	tokens   tokenOptions
}

func (a authorization) hasItemsOf(other authorization) bool {
	return slices.EqualFunc(a.items, other.items, func(x, y passage) bool { return x.text == y.text })
}

// A deployment is what ToolHive's files say together.
type deployment struct {
	// shared are the ConfigMaps and MCPAuthzConfigs, by kind and name, and the files that are nothing else.
	shared  map[string]authorization
	servers []server
	files   []*yamlfile.File
}

type server struct {
	name   string
	source engine.Source
	// auth is the mapping that may hold authzConfig or authzConfigRef.
	auth      yamlfile.Node
	isVirtual bool
}

// readToolHive reads the files that --authz-config and vmcp take, and the operator's Kubernetes resources.
func (p *Policy) readToolHive(sources []engine.Source) error {
	d := &deployment{shared: map[string]authorization{}}
	for _, source := range sources {
		if err := d.read(source); err != nil {
			return err
		}
	}
	guarded, open := d.resolve()
	for _, file := range d.files {
		if err := file.Err(); err != nil {
			return err
		}
	}
	if len(guarded) == 0 {
		return fmt.Errorf("%s sets no authorization, so ToolHive would allow every call", sources[0].File)
	}
	p.isToolHives, p.openServers = true, open
	names := slices.Sorted(maps.Keys(guarded))
	first := guarded[names[0]]
	if slices.ContainsFunc(names, func(name string) bool { return !guarded[name].hasItemsOf(first) }) {
		p.servers = names
	}
	for _, name := range names {
		a := guarded[name]
		if a.entities.text != first.entities.text || !reflect.DeepEqual(a.tokens, first.tokens) {
			return fmt.Errorf("%s: %s and %s differ in their entities or in how they read tokens; "+
				"judge each from a file of its own", sources[0].File, names[0], name)
		}
		if len(p.servers) == 0 && name != names[0] {
			continue
		}
		if err := p.readItems(name, a.items); err != nil {
			return err
		}
	}
	p.tokens = first.tokens
	if first.entities.text == "" {
		return nil
	}
	err := p.readEntities(first.entities)
	p.deployed = maps.Clone(p.entities)
	return err
}

func (p *Policy) readItems(server string, items []passage) error {
	for _, item := range items {
		first := len(p.rules)
		if err := p.readRules(item); err != nil {
			return err
		}
		if len(p.rules) == first {
			return item.errorAt(0, "the item has no rule, so ToolHive would not start")
		}
		if r := p.rules[first]; len(p.servers) > 0 {
			r.server, r.Text = server, "on "+server+": "+r.Text
		}
		p.unread, p.rules = append(p.unread, p.rules[first+1:]...), p.rules[:first+1]
	}
	return nil
}

func (d *deployment) read(source engine.Source) error {
	files, err := yamlfile.ParseAll(source.File, source.Text)
	if err != nil {
		return err
	}
	d.files = append(d.files, files...)
	for _, file := range files {
		documents := []yamlfile.Node{file.Root}
		if file.Root.Peek("kind").Text("") == "List" {
			documents = file.Root.Peek("items").List()
		}
		for _, document := range documents {
			if err := d.readDocument(source, document); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *deployment) readDocument(source engine.Source, root yamlfile.Node) error {
	kind, name, spec := root.Peek("kind").Text(""), root.Peek("metadata").Peek("name").Text(""), root.Peek("spec")
	switch kind {
	case "":
		options := root.Peek("cedar")
		if options.Absent() {
			options = root.Peek("incomingAuth").Peek("authz")
		}
		if !options.Absent() {
			// Several such files are parts of one policy.
			a, earlier := authorizationAt(source, options), d.shared[""]
			if earlier.items != nil && (a.entities.text != earlier.entities.text ||
				!reflect.DeepEqual(a.tokens, earlier.tokens)) {
				options.Fail("another file has other entities or options; judge each by itself")
			}
			a.items = append(earlier.items, a.items...)
			d.shared[""] = a
		}
	case "MCPServer", "MCPRemoteProxy":
		d.servers = append(d.servers, server{name: name, source: source, auth: spec})
	case "VirtualMCPServer":
		d.servers = append(d.servers, server{name, source, spec.Peek("incomingAuth"), true})
	case "MCPAuthzConfig":
		options := spec.Peek("config")
		if wrapped := options.Peek("cedar"); !wrapped.Absent() {
			options = wrapped
		}
		d.shared[kind+"/"+name] = authorizationAt(source, options)
	case "ConfigMap":
		return d.readConfigMap(source, name, root.Peek("data"))
	}
	return nil
}

func (d *deployment) readConfigMap(source engine.Source, name string, data yamlfile.Node) error {
	for _, entry := range data.Entries() {
		t := passageAt(source, entry)
		if !strings.Contains(t.text, "cedarv1") {
			continue
		}
		// The empty lines give the inner file the outer one's line numbers.
		inner := engine.Source{File: source.File, Text: strings.Repeat("\n", t.line-1) + t.text}
		file, err := yamlfile.Parse(inner.File, inner.Text)
		if err != nil {
			return err
		}
		d.files = append(d.files, file)
		d.shared["ConfigMap/"+name+"/"+entry.Name()] = authorizationAt(inner, file.Root.Peek("cedar"))
	}
	return nil
}

// resolve gives each server's authorization by its name, and lists the servers that clients reach without any.
func (d *deployment) resolve() (guarded map[string]authorization, open []string) {
	guarded = map[string]authorization{}
	hasVirtual := slices.ContainsFunc(d.servers, func(s server) bool { return s.isVirtual })
	for _, s := range d.servers {
		config, reference := s.auth.Peek("authzConfig"), s.auth.Peek("authzConfigRef")
		if _, twice := guarded[s.name]; twice {
			s.auth.Fail("two servers are named %s; judge each from a file of its own", s.name)
		}
		var a authorization
		switch configMap := config.Peek("configMap"); {
		case !reference.Absent():
			a = d.lookUp(reference, "MCPAuthzConfig/"+reference.Peek("name").Text(""))
		case config.Absent():
			if s.isVirtual || !hasVirtual { // otherwise it may be behind that one
				open = append(open, s.name)
			}
			continue
		case !configMap.Absent() && config.Peek("type").Text("") != "inline":
			key := configMap.Peek("key").Text("authz.json")
			a = d.lookUp(configMap, "ConfigMap/"+configMap.Peek("name").Text("")+"/"+key)
		default:
			a = authorizationAt(s.source, config.Peek("inline"))
		}
		a.tokens = a.tokens.overriddenBy(config)
		guarded[s.name] = a
	}
	if len(d.servers) == 0 {
		return d.shared, nil
	}
	if loose, found := d.shared[""]; found {
		guarded[""], open = loose, nil
	}
	return guarded, distinct(open)
}

func (d *deployment) lookUp(reference yamlfile.Node, name string) authorization {
	a, found := d.shared[name]
	if !found {
		reference.Fail("the rules are in %s; name its file too, after a comma", name)
	}
	return a
}

// authorizationAt takes keys as ToolHive's own file spells them, and as its Kubernetes resources do.
func authorizationAt(source engine.Source, options yamlfile.Node) authorization {
	a := authorization{tokens: tokenOptions{}.overriddenBy(options)}
	for _, item := range options.Peek("policies").List() {
		a.items = append(a.items, passageAt(source, item))
	}
	if len(a.items) == 0 {
		options.Fail("there are no Cedar policies here, so ToolHive would not start")
	}
	for _, key := range []string{"entities_json", "entitiesJson"} {
		if entities := options.Peek(key); !entities.IsNull() {
			a.entities = passageAt(source, entities)
		}
	}
	return a
}

func (o tokenOptions) overriddenBy(options yamlfile.Node) tokenOptions {
	text := func(key, other string) string { return options.Peek(key).Text(options.Peek(other).Text("")) }
	o.GroupClaim = cmp.Or(text("group_claim_name", "groupClaimName"), o.GroupClaim)
	o.RoleClaim = cmp.Or(text("role_claim_name", "roleClaimName"), o.RoleClaim)
	o.GroupType = cmp.Or(text("group_entity_type", "groupEntityType"), o.GroupType)
	o.MultiValued = append(o.MultiValued, options.Peek("multi_valued_claims").Texts()...)
	return o
}

func passageAt(source engine.Source, n yamlfile.Node) passage {
	t := passage{file: source.File, line: n.Line, text: n.Text("")}
	lines := strings.SplitN(source.Text, "\n", t.line+1)
	header := strings.TrimRight(lines[min(max(t.line, 1), len(lines))-1], "+- \r")
	if strings.HasSuffix(header, "|") {
		t.line++
	}
	return t
}
