package config

import (
	"regexp"
	"slices"
	"strings"
)

var stackName = regexp.MustCompile(`^([\w.-]+/){0,2}[\w.-]+$`)

// checkStack checks the keys of a Pulumi project or a stack reference.
func (s Source) checkStack(found *problems, path keyPath) {
	if schemeOf(s.Pulumi) != "" {
		found.add(path.key("pulumi"), "expected the folder that holds Pulumi.yaml, and not a URL")
	}
	checkNotBlank(found, path.key("stack"), s.Stack)
	if s.Stack != "" && !stackName.MatchString(s.Stack) {
		found.add(path.key("stack"), `%q is not a stack's name; use letters, digits, "-", "_" and "."`, s.Stack)
	}
	if s.StackRef != "" && (!stackName.MatchString(s.StackRef) || strings.Count(s.StackRef, "/") != 2) {
		found.add(path.key("stackRef"), `%q is not ORGANIZATION/PROJECT/STACK; outside Pulumi Cloud the first is the word "organization"`, s.StackRef)
	}
	checkNotBlank(found, path.key("backend"), s.Backend)
	// The URL is not quoted, because it may hold a password.
	if s.Backend != "" && !slices.Contains([]string{"file", "s3", "gs", "azblob", "postgres", "https", "http"}, schemeOf(s.Backend)) {
		found.add(path.key("backend"), "not a backend that plain Pulumi has; start it with file://, s3://, gs://, azblob://, postgres:// or https://")
	}
}
