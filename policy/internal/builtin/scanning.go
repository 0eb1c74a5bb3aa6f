package builtin

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/python/pytext"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// scanning is the options that the rules which scan arguments share. Both go beyond AG2.
type scanning struct {
	Except []exemption `json:",omitempty"`
	// Decode also scans each string as it is, and JSON inside strings.
	Decode bool `json:",omitempty"`
}

// exemption keeps a rule from reading some arguments of some tools, or all their arguments.
type exemption struct {
	Tool      glob.Pattern
	Arguments []string
}

// exempting are the options that embed scanning.
type exempting interface {
	exempt(tool string) (paths []string, whole bool)
}

var scanningKeys = []key{
	{name: "except", schema: listOf(object(exemptionKeys))},
	{name: "decode", schema: ofType("boolean")},
}

var exemptionKeys = []key{
	{name: "tool", schema: ofType("string"), required: true},
	{name: "arguments", schema: texts()},
}

var listIndex = regexp.MustCompile(`\[\*?\]`)

func parseScanning(fields yamlfile.Map) scanning {
	return scanning{Decode: fields.Get("decode").Bool(false), Except: parseExemptions(fields.Get("except"))}
}

func parseExemptions(list yamlfile.Node) (all []exemption) {
	for _, item := range list.List() {
		entry := item.Map(names(exemptionKeys)...)
		paths := entry.Get("arguments")
		if !paths.Absent() && len(paths.Texts()) == 0 {
			paths.Fail("arguments is empty; name some, or leave it out to exempt the whole tool")
		}
		tool := glob.New(entry.Need("tool").Text(""))
		all = append(all, exemption{Tool: tool, Arguments: sorted(paths.Texts())})
	}
	return all
}

// exempt lists the paths of a tool that are not read.
func (s *scanning) exempt(tool string) (paths []string, whole bool) {
	for _, e := range s.Except {
		if e.Tool.Match(tool) {
			paths = append(paths, e.Arguments...)
			whole = whole || len(e.Arguments) == 0
		}
	}
	return paths, whole
}

// omitter takes rows.to and rows[*].to for rows[].to.
func omitter(paths []string) func(path string) bool {
	if len(paths) == 0 {
		return nil
	}
	return func(path string) bool {
		path = strings.ReplaceAll(path, "[]", "")
		return slices.ContainsFunc(paths, func(parent string) bool {
			return jsontree.Within(path, listIndex.ReplaceAllString(parent, ""))
		})
	}
}

func (*scanning) needs() engine.Needs { return engine.Needs{Arguments: true} }

// reads lays the arguments out as the rule sees them. Masking goes by key, so it comes first.
func (s *scanning) reads(call *toolcall.Call, masker *mask.Masker) string {
	arguments := string(call.Arguments)
	if arguments == "" {
		return ""
	}
	if masker != nil {
		arguments = masker.JSON(arguments)
	}
	args := jsontree.Parse(arguments)
	if args.Kind() == jsontree.String {
		return pytext.Str(args)
	}
	exempt, _ := s.exempt(call.Tool)
	text, _ := pytext.Layout(args, omitter(exempt))
	return text
}

func (s *scanning) phrases() []string {
	var all []string
	if s.Decode {
		all = append(all, "decode")
	}
	for _, e := range s.Except {
		all = append(all, "except "+strings.TrimSpace(e.Tool.String()+" "+strings.Join(e.Arguments, "+")))
	}
	return all
}

func (s *scanning) beyondAG2(*Policy) []string {
	var features []string
	if s.Except != nil {
		features = append(features, "except")
	}
	if s.Decode {
		features = append(features, "decode")
	}
	return features
}

func (*scanning) propose(d denial) []engine.Edit {
	paths := d.match.Paths
	if len(paths) == 0 || slices.Contains(paths, unnamedPath) || slices.Contains(paths, morePaths) {
		return nil
	}
	return []engine.Edit{{
		Kind: "exempt_argument", Phrase: "exempt {paths} of {tool} from {rule}", BeyondAG2: true,
		Tool: d.call.Tool, Paths: strings.Join(slices.Sorted(slices.Values(paths)), engine.PathSeparator),
	}}
}

func (*scanning) apply(e engine.Edit, fields *yaml.Node) (emptied bool) {
	paths := &yaml.Node{Kind: yaml.SequenceNode}
	for path := range strings.SplitSeq(e.Paths, engine.PathSeparator) {
		appendNodes(paths, textNode(path))
	}
	entry := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	appendNodes(entry, textNode("tool"), textNode(glob.Escape(e.Tool)), textNode("arguments"), paths)
	appendNodes(list(fields, "except"), entry)
	return false
}
