package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/plumbing/transport"
	gitclient "github.com/go-git/go-git/v5/plumbing/transport/client"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/sandbox"
)

// gitSession is the part of go-git's UploadPackSession that one fetch needs.
type gitSession interface {
	AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error)
	UploadPack(context.Context, *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	io.Closer
}

// gitRemote is a connection to a repository, good for one fetch. It stands in for go-git's Remote,
// which can ask for multi_ack only after a change to a global variable.
type gitRemote struct {
	session gitSession
	refs    *packp.AdvRefs
}

func (f *Fetcher) openRemote(ctx context.Context, url string, auth config.Auth) (*gitRemote, error) {
	endpoint, err := transport.NewEndpoint(url)
	if err != nil || endpoint.Protocol == "file" {
		return nil, errors.New("not a valid git URL")
	}
	if endpoint.Protocol == "ssh" && sandbox.From(ctx) != nil {
		return nil, sandbox.Denied("it needs an SSH key")
	}
	var session gitSession
	if endpoint.Protocol == "ssh" {
		session, err = dialSSH(ctx, readSSHSettings(f.sshConfigs(), url, endpoint), endpoint.Path)
	} else {
		session, err = newGitSession(endpoint, auth)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, responseTimeout)
	defer cancel()
	refs, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		_ = session.Close()
		return nil, err
	}
	return &gitRemote{session, refs}, nil
}

func newGitSession(endpoint *transport.Endpoint, auth config.Auth) (gitSession, error) {
	client, err := gitclient.NewClient(endpoint)
	if err != nil {
		return nil, err
	}
	if auth.CAFile != "" {
		if endpoint.CaBundle, err = limited.Settings.ReadFile(auth.CAFile); err != nil {
			return nil, fmt.Errorf("caFile: %w", err)
		}
	}
	var login transport.AuthMethod // without one, go-git takes the password in the URL
	if hasCredentials(auth) {
		login = &githttp.BasicAuth{Username: auth.Username, Password: auth.Password}
	}
	return client.NewUploadPackSession(endpoint, login)
}

// resolve returns the object that a ref names, and its commit. A tag wins over a branch, as in git.
func (r *gitRemote) resolve(ref string) (object, commit plumbing.Hash, err error) {
	switch {
	case plumbing.IsHash(ref):
		return plumbing.NewHash(ref), plumbing.NewHash(ref), nil
	case (ref == "" || ref == "HEAD") && r.refs.Head != nil:
		return *r.refs.Head, *r.refs.Head, nil
	}
	for _, name := range []string{ref, "refs/" + ref, "refs/tags/" + ref, "refs/heads/" + ref} {
		if peeled, annotated := r.refs.Peeled[name]; annotated {
			return r.refs.References[name], peeled, nil
		}
		if hash, found := r.refs.References[name]; found {
			return hash, hash, nil
		}
	}
	return object, commit, noSuchRef(ref)
}

// fetch stores a commit or a tag, without its history where the server allows that.
func (r *gitRemote) fetch(ctx context.Context, wanted plumbing.Hash, into storer.Storer) error {
	request, err := r.request(wanted)
	if err != nil {
		return err
	}
	response, err := r.session.UploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Close() }()
	var pack io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) || request.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	}
	return packfile.UpdateObjectStorage(into, pack)
}

func (r *gitRemote) request(wanted plumbing.Hash) (*packp.UploadPackRequest, error) {
	offers := r.refs.Capabilities.Supports
	request := packp.NewUploadPackRequestFromCapabilities(r.refs.Capabilities)
	// Azure DevOps insists on this. It changes nothing else, since the request names no commit that we have.
	asked := []capability.Capability{capability.MultiACKDetailed}
	request.Capabilities.Delete(capability.MultiACK)
	if offers(capability.NoProgress) {
		asked = append(asked, capability.NoProgress)
	}
	listed := r.refs.Head != nil && *r.refs.Head == wanted || slices.Contains(slices.Collect(maps.Values(r.refs.References)), wanted)
	if listed || offers(capability.AllowReachableSHA1InWant) || offers(capability.AllowTipSHA1InWant) {
		request.Wants = []plumbing.Hash{wanted}
		if offers(capability.Shallow) {
			request.Depth, asked = packp.DepthCommits(1), append(asked, capability.Shallow)
		}
	} else {
		for name, hash := range r.refs.References {
			if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
				request.Wants = append(request.Wants, hash)
			}
		}
	}
	for _, name := range asked {
		if err := request.Capabilities.Set(name); err != nil {
			return nil, err
		}
	}
	return request, request.Validate()
}

// gitError removes the URL and the response body that go-git puts in its errors.
func gitError(err error) error {
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = unexpected.Err
	}
	if response, ok := errors.AsType[*githttp.Err](err); ok {
		return statusError(response.StatusCode())
	}
	switch {
	case errors.Is(err, transport.ErrAuthenticationRequired):
		return statusError(http.StatusUnauthorized)
	case errors.Is(err, transport.ErrAuthorizationFailed):
		return statusError(http.StatusForbidden)
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return errors.New("no such git repository; put // between the repository and the folder in it")
	}
	return withTLSAdvice(withoutURL(err))
}
