package fetch

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

// GitURL is a folder in a repository.
type GitURL struct {
	Repo, Path, Ref string
	// Explicit is false for an http(s) URL that could be either a repository or a plain file.
	Explicit bool
}

var (
	gitHost     = regexp.MustCompile(`^(?:file://|(?:https?|ssh)://[^/]+/|[a-zA-Z][\w-]*@[^/:]+[:/])`)
	gitHubShort = regexp.MustCompile(`^(?i)github\.com[/:]`)
	azureRepo   = regexp.MustCompile(`^(.*?_git/[^/]*)(.*)$`)
	slashedRepo = regexp.MustCompile(`^(.+?)//(.*)$`)
	suffixRepo  = regexp.MustCompile(`^(.+?\.git)(/.*|)$`)
	ownerRepo   = regexp.MustCompile(`^([^/]+/[^/]+)(.*)$`)
)

// ParseGitURL reads kustomize's syntax: a repository, then // and a folder, then ?ref=.
// Without // the repository ends at .git, or else after two path segments.
func ParseGitURL(location string) (GitURL, bool) {
	location, rawQuery, _ := strings.Cut(strings.TrimPrefix(location, "git::"), "?")
	location = gitHubShort.ReplaceAllString(location, "https://github.com/")
	host := gitHost.FindString(location)
	rest := location[len(host):]
	if host == "" || rest == "" {
		return GitURL{}, false
	}
	query, _ := url.ParseQuery(rawQuery) // keeps what is valid
	parsed := GitURL{Ref: cmp.Or(query.Get("ref"), query.Get("version")), Explicit: !IsHTTP(host) || Host(host) == "github.com"}
	if !strings.Contains(host, "://") {
		host = host[:len(host)-1] + ":"
	}
	for _, pattern := range []*regexp.Regexp{azureRepo, slashedRepo, suffixRepo, ownerRepo} {
		if match := pattern.FindStringSubmatch(rest); match != nil && (pattern != ownerRepo || host != "file://") {
			parsed.Repo, parsed.Path = host+match[1], strings.Trim(match[2], "/")
			parsed.Explicit = parsed.Explicit || pattern != ownerRepo
			return parsed, true
		}
	}
	parsed.Repo = host + rest
	return parsed, true
}
