package ui

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// maxLikewise is how many objects are named under a message that holds for them too.
const maxLikewise = 10

// objectName matches Kind/name and Kind/namespace/name, with the name as its group.
var objectName = regexp.MustCompile(`\b[A-Z]\w*/(?:[^\s/]+/)?([^\s/]*[^\s/:;,.])`)

// sourcePrefix matches the source's name with which many warnings begin.
var sourcePrefix = regexp.MustCompile(`^[a-z0-9-]+: `)

func (o *Output) problemLines(problems []report.Problem) []line {
	var messages []string
	for _, p := range problems {
		messages = append(messages, withSource(p.Source, p.Message))
	}
	return o.messageLines(span{red, "error: "}, messages)
}

func (o *Output) warningLines(warnings []string) []line {
	return o.messageLines(span{yellow, "warning: "}, warnings)
}

// messageLines says once what holds for many objects: for the first of them, with the names of the others.
func (o *Output) messageLines(label span, messages []string) (lines []line) {
	for _, group := range groupBy(messages, withoutObject) {
		if len(group) <= minRepeats || o.verbose || !objectName.MatchString(group[0]) {
			for _, message := range group {
				lines = append(lines, paragraph(0, label, message)...)
			}
			continue
		}
		var names []string
		for _, message := range group[1:min(len(group), maxLikewise+1)] {
			names = append(names, objectName.FindString(message))
		}
		if more := len(group) - 1 - len(names); more > 0 {
			names = append(names, fmt.Sprintf("and %d more (-v shows all)", more))
		}
		names[0] = fmt.Sprintf("likewise %s: %s", Count(len(group)-1, "more object"), names[0])
		text := slices.Concat(group[:1], fill(names, o.width()-len(label.text)))
		lines = append(lines, paragraph(0, label, strings.Join(text, "\n"))...)
	}
	return lines
}

// withoutObject is the same for messages that differ only in their source and their object, which the server's own words repeat in quotes.
func withoutObject(message string) string {
	match := objectName.FindStringSubmatch(message)
	if match == nil {
		return message
	}
	return strings.NewReplacer(match[0], "\x00", `"`+match[1]+`"`, "\x00").Replace(sourcePrefix.ReplaceAllString(message, ""))
}
