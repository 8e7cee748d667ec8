package fetch

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/limited"
)

const userAgent = "kdeploy"

// File returns what an http(s) URL holds.
func (f *Fetcher) File(ctx context.Context, url string, auth config.Auth) ([]byte, error) {
	return f.get(ctx, input{Kind: "file", URL: Redact(url)}, func(ctx context.Context, p pin) (pin, []byte, error) {
		data, err := httpGet(ctx, url, httpAuth{Auth: auth}, http.Header{})
		p.Digest = digest(data)
		return p, data, err
	})
}

// httpAuth is a source's auth, or what Helm has stored for a repository.
type httpAuth struct {
	config.Auth
	certFile, keyFile string
	skipVerify        bool
}

func newClient(auth httpAuth) (*http.Client, error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: auth.skipVerify}
	if auth.CAFile != "" {
		pem, err := limited.Settings.ReadFile(auth.CAFile)
		if err != nil {
			return nil, fmt.Errorf("caFile: %w", err)
		}
		if settings.RootCAs, err = x509.SystemCertPool(); err != nil {
			return nil, err
		}
		if !settings.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("caFile %s holds no PEM certificate", auth.CAFile)
		}
	}
	if auth.certFile != "" && auth.keyFile != "" {
		cert, certErr := limited.Settings.ReadFile(auth.certFile)
		key, keyErr := limited.Settings.ReadFile(auth.keyFile)
		pair, err := tls.X509KeyPair(cert, key)
		if err := cmp.Or(certErr, keyErr, err); err != nil {
			return nil, fmt.Errorf("client certificate: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return &http.Client{
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: responseTimeout}).DialContext,
			TLSClientConfig:       settings,
			TLSHandshakeTimeout:   responseTimeout,
			ResponseHeaderTimeout: responseTimeout,
			ForceAttemptHTTP2:     true,
		},
	}, nil
}

// checkRedirect is stricter than net/http, which sends a password on to other ports and to subdomains.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	switch {
	case len(via) >= 10:
		return errors.New("too many redirects")
	case first.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("redirected from https to plain http")
	case first.Host != next.URL.Host:
		next.Header.Del("Authorization")
	}
	next.Header.Del("Referer")
	return nil
}

func httpGet(ctx context.Context, url string, auth httpAuth, header http.Header) ([]byte, error) {
	client, err := newClient(auth)
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		// The cause would quote a part of the URL.
		return nil, errors.New("not a valid URL; percent-encode special characters, and put a password in `auth`")
	}
	request.Header = header
	request.Header.Set("User-Agent", userAgent)
	if hasCredentials(auth.Auth) {
		request.SetBasicAuth(auth.Username, auth.Password)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, withTLSAdvice(withoutURL(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return nil, statusError(response.StatusCode)
	}
	return limited.Input.Read(response.Body, response.ContentLength)
}

// getArchive returns a .tgz as it was published. "Content-Encoding: gzip" describes the file itself on
// some servers and a second compression on others, so only the content can tell what to undo.
func getArchive(ctx context.Context, url string, auth httpAuth) ([]byte, error) {
	// With this header set by the caller, net/http does not decompress.
	data, err := httpGet(ctx, url, auth, http.Header{"Accept-Encoding": {"gzip"}})
	if err != nil {
		return nil, err
	}
	if outer, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if magic, _ := bufio.NewReader(outer).Peek(2); string(magic) == "\x1f\x8b" {
			return limited.Input.Gunzip(data)
		}
	}
	return data, nil
}

func withTLSAdvice(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; for a private CA, set `auth.caFile`", err)
	}
	return err
}
