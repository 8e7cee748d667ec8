package chartkeys

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"text/template/parse"
)

// templateReader follows the values through every branch of a chart's templates. A key that a template names is
// known, and a map that it prints, ranges over or gives to a function is free-form.
type templateReader struct {
	keys    *tree
	defines map[string][]define
	// values is where those of the chart that is being read start.
	values Path
	// included holds each name with the arguments that it has been read with, and active counts its unfinished calls.
	included map[string]map[string]bool
	active   map[string]int
	// computesNames says that a template includes one whose name is known only in a rendering.
	computesNames bool
}

// define is a named template. Several charts can define one name.
type define struct {
	body *parse.ListNode
	// values is where those of its chart start, or for a library those of the chart that uses it.
	values Path
}

// scope is what an action can refer to. A block shares the variables around it, so that it can assign to them.
type scope struct {
	dot       operand
	variables map[string]*operand
}

func (s scope) block() scope { return scope{s.dot, maps.Clone(s.variables)} }

func addTemplates(keys *tree, root *Chart, values map[string]any) {
	r := &templateReader{keys: keys, defines: map[string][]define{}, included: map[string]map[string]bool{}, active: map[string]int{}}
	bodies := map[*Chart][]*parse.ListNode{}
	for at, c := range root.all {
		if _, isParsed := bodies[c]; isParsed {
			continue // it has several aliases
		}
		if c.IsLibrary && len(at) > 0 {
			at = at[:len(at)-1]
		}
		for _, file := range c.Templates {
			bodies[c] = append(bodies[c], r.parse(string(file.Data), at))
		}
		for _, file := range c.Files {
			if bytes.Contains(file.Data, []byte("Values")) {
				bodies[c] = append(bodies[c], r.parse(string(file.Data), at))
			}
		}
	}
	contexts := map[string]operand{}
	for at, c := range root.all {
		r.values, contexts[at.String()] = at, contextOf(at, c)
		for _, body := range bodies[c] {
			r.run(body, contexts[at.String()])
		}
		// Any chart may give any of the values to tpl, with its own context.
		for _, text := range slices.Concat(textsIn(values), textsIn(root.Defaults), textsIn(c.Defaults)) {
			r.run(r.parse(text, at), contexts[at.String()])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.defines)) {
		if r.computesNames && r.included[name] == nil {
			for _, d := range r.defines[name] {
				r.values = d.values
				r.run(d.body, contexts[d.values.String()])
			}
		}
	}
}

// contextOf is the dot with which Helm starts a chart's templates.
func contextOf(at Path, c *Chart) operand {
	subcharts := map[string]operand{}
	for name, subchart := range c.Subcharts {
		subcharts[name] = contextOf(at.with(name), subchart)
	}
	return dict(map[string]operand{"Values": valueAt(at), "Subcharts": dict(subcharts)})
}

// textsIn returns the keys and strings of a value that may be templates.
func textsIn(value any) (texts []string) {
	switch v := value.(type) {
	case map[string]any:
		for key, field := range v {
			texts = append(append(texts, textsIn(key)...), textsIn(field)...)
		}
	case []any:
		for _, item := range v {
			texts = append(texts, textsIn(item)...)
		}
	case string:
		if strings.Contains(v, "{{") {
			return []string{v}
		}
	}
	return texts
}

// parse notes the text's defines, and returns the rest. That is nil for a text that is no template.
func (r *templateReader) parse(text string, values Path) *parse.ListNode {
	parser, trees := parse.New(""), map[string]*parse.Tree{}
	parser.Mode = parse.SkipFuncCheck
	if _, err := parser.Parse(text, "", "", trees); err != nil {
		return nil
	}
	for name, parsed := range trees {
		if name != "" {
			r.defines[name] = append(r.defines[name], define{parsed.Root, values})
		}
	}
	return parser.Root
}

func (r *templateReader) run(body *parse.ListNode, dot operand) {
	r.walk(body, scope{dot, map[string]*operand{"$": &dot}})
}

func (r *templateReader) include(name string, dot operand) {
	const maxRecursion = 2
	if r.defines[name] == nil || r.active[name] >= maxRecursion {
		r.useWhole(dot)
		return
	}
	if r.included[name] == nil {
		r.included[name] = map[string]bool{}
	}
	if call := r.values.String() + dot.id(); !r.included[name][call] {
		r.included[name][call] = true
		r.active[name]++
		for _, d := range r.defines[name] {
			r.run(d.body, dot)
		}
		r.active[name]--
	}
}

func (r *templateReader) walk(list *parse.ListNode, s scope) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.ActionNode:
			if result := r.assign(n.Pipe, s); len(n.Pipe.Decl) == 0 {
				r.useWhole(result)
			}
		case *parse.TemplateNode:
			r.include(n.Name, r.pipeline(n.Pipe, s))
		case *parse.IfNode:
			inner := s.block()
			r.assign(n.Pipe, inner)
			r.branches(n.BranchNode, inner, s.dot)
		case *parse.WithNode:
			inner := s.block()
			r.branches(n.BranchNode, inner, r.assign(n.Pipe, inner))
		case *parse.RangeNode:
			inner, item := s.block(), r.items(r.pipeline(n.Pipe, s))
			for i, variable := range n.Pipe.Decl {
				if inner.variables[variable.Ident[0]] = new(item); i+1 < len(n.Pipe.Decl) {
					inner.variables[variable.Ident[0]] = new(computed()) // the key
				}
			}
			r.branches(n.BranchNode, inner, item)
		}
	}
}

func (r *templateReader) branches(n parse.BranchNode, s scope, dot operand) {
	r.walk(n.List, scope{dot, s.block().variables})
	r.walk(n.ElseList, s.block())
}

// assign evaluates a pipeline, and sets its variable. An earlier value stays possible, since a branch may not run.
func (r *templateReader) assign(pipe *parse.PipeNode, s scope) operand {
	result := r.pipeline(pipe, s)
	for _, variable := range pipe.Decl {
		if earlier := s.variables[variable.Ident[0]]; pipe.IsAssign && earlier != nil {
			*earlier = anyOf(*earlier, result)
		} else {
			s.variables[variable.Ident[0]] = new(result)
		}
		// A merge whose result is dropped was made for what it writes into its first argument.
		if variable.Ident[0] == "$_" && strings.Contains(strings.ToLower(pipe.String()), "merge") {
			r.useWhole(result)
		}
	}
	return result
}

func (r *templateReader) pipeline(pipe *parse.PipeNode, s scope) (result operand) {
	if pipe == nil {
		return nil
	}
	for i, command := range pipe.Cmds {
		var args []operand
		for _, arg := range command.Args[1:] {
			args = append(args, r.evaluate(arg, s))
		}
		if i > 0 {
			args = append(args, result)
		}
		function, isFunction := command.Args[0].(*parse.IdentifierNode)
		switch {
		case !isFunction:
			r.useWhole(args...) // those of a method
			result = r.evaluate(command.Args[0], s)
		case function.Ident == "include" && len(args) == 2 && !args[0].isLiteral():
			// A name with the BasePath is that of a file, which is read anyway.
			r.computesNames = r.computesNames || !strings.Contains(command.String(), "BasePath")
			fallthrough
		default:
			result = r.call(function.Ident, args)
		}
	}
	return result
}

func (r *templateReader) evaluate(node parse.Node, s scope) operand {
	switch n := node.(type) {
	case *parse.DotNode:
		return s.dot
	case *parse.FieldNode:
		return r.field(s.dot, n.Ident...)
	case *parse.VariableNode:
		if variable := s.variables[n.Ident[0]]; variable != nil {
			return r.field(*variable, n.Ident[1:]...)
		}
	case *parse.ChainNode:
		return r.field(r.evaluate(n.Node, s), n.Field...)
	case *parse.PipeNode:
		return r.assign(n, s)
	case *parse.NumberNode:
		return literal(n.Text)
	case *parse.StringNode:
		if strings.Contains(n.Text, "{{") { // for tpl
			r.run(r.parse(n.Text, r.values), s.dot)
		}
		return literal(n.Text)
	}
	return computed()
}
