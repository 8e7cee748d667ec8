package chartkeys

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// operand is all that an expression in a template may be, whichever branches run.
type operand []term

type termKind int

const (
	computedTerm termKind = iota // known only in a rendering
	valueTerm                    // a part of the values
	literalTerm
	dictTerm // also a list, whose keys are its indexes
)

type term struct {
	kind termKind
	// id is the same for equal terms.
	id     string
	path   Path
	text   string
	fields map[string]operand
}

func computed() operand { return operand{{}} }

func valueAt(path Path) operand {
	return operand{{kind: valueTerm, id: fmt.Sprintf("%q", []string(path)), path: path}}
}

func literal(text string) operand {
	return operand{{kind: literalTerm, id: strconv.Quote(text), text: text}}
}

func dict(fields map[string]operand) operand {
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		hash.Write([]byte(strconv.Quote(key) + fields[key].id()))
	}
	return operand{{kind: dictTerm, id: string(hash.Sum(nil)), fields: fields}}
}

func (o operand) id() (id string) {
	for _, t := range o {
		id += t.id + ","
	}
	return id
}

func (o operand) isLiteral() bool {
	return len(o) > 0 && !slices.ContainsFunc(o, func(t term) bool { return t.kind != literalTerm })
}

func anyOf(operands ...operand) (all operand) {
	for _, t := range slices.Concat(operands...) {
		if !slices.ContainsFunc(all, func(other term) bool { return other.id == t.id }) {
			all = append(all, t)
		}
	}
	return all
}
