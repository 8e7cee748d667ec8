package render

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// gitChartURL reports whether a source's chart may be in a git repository. Unless the result is Explicit, it may also be an archive's URL.
func gitChartURL(src config.Source) (fetch.GitURL, bool) {
	repo, ok := fetch.ParseGitURL(src.Chart)
	if !ok || src.Repo != "" {
		return repo, false
	}
	if !fetch.IsHTTP(src.Chart) {
		repo.Explicit = true
		return repo, true
	}
	address, query, _ := strings.Cut(src.Chart, "?")
	hasRef := strings.Contains("&"+query, "&ref=")
	if strings.HasSuffix(address, ".tgz") || strings.HasSuffix(address, ".tar.gz") {
		return repo, repo.Explicit && hasRef
	}
	return repo, repo.Explicit || hasRef || src.Version == ""
}

func (l chartLoader) fromGit(ctx context.Context, src config.Source, repo fetch.GitURL) (*chart.Chart, error) {
	if repo.Explicit && src.Version != "" {
		return nil, versionWithGitError(repo)
	}
	at, err := l.checkOut(ctx, repo)
	if err != nil && at.repo == "" && !repo.Explicit {
		loaded, archiveErr := l.remote(ctx, fetch.ChartRef{Name: src.Chart, Version: src.Version}, 0)
		if archiveErr != nil {
			return nil, fmt.Errorf("neither a chart's archive (%w) nor a repository (%w)", archiveErr, err)
		}
		return loaded, nil
	}
	if err != nil {
		return nil, err
	}
	if src.Version != "" {
		return nil, versionWithGitError(repo)
	}
	if isDir(at.dir) && !isFile(filepath.Join(at.dir, "Chart.yaml")) {
		return nil, fmt.Errorf("%s: the folder has no Chart.yaml; name the chart's folder after //, as in %s//deploy/chart", l.displayPath(at), fetch.Redact(repo.Repo))
	}
	return l.local(ctx, at, 0)
}

func versionWithGitError(repo fetch.GitURL) error {
	return fmt.Errorf("%s: a chart from git takes no version; remove `version`, and end the URL with ?ref= and a tag, a branch or a commit", fetch.Redact(repo.Repo))
}

// prepareInRepo fetches the submodules that hold a chart or its dependencies. It refuses a link out of the repository, which Helm would follow.
func (l chartLoader) prepareInRepo(ctx context.Context, at folder) error {
	resolved, err := l.enter(ctx, folder{at.repo, at.repo}, at.dir)
	if err != nil {
		return err
	}
	if err := l.env.Fetcher.FetchSubmodules(ctx, filepath.Join(resolved.dir, "charts")); err != nil {
		return err
	}
	if refused, err := sandbox.New(at.repo).CheckTree(at.dir); err != nil {
		return fmt.Errorf("%s: a link leads out of the repository", l.displayPath(folder{refused, at.repo}))
	}
	return nil
}
