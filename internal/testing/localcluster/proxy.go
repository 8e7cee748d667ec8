package localcluster

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
)

// Proxy starts a reverse proxy for the API server, with TLS and HTTP/2, and returns the path of an
// administrator's kubeconfig that goes through it. The middleware sees every request, and may delay, count
// or answer it. One that wraps the ResponseWriter must give it an Unwrap method, or watches stall.
func (c *Cluster) Proxy(middleware func(http.Handler) http.Handler) (kubeconfig string, stop func(), err error) {
	// The caller's own token passes through.
	upstream := rest.AnonymousClientConfig(c.RESTConfig())
	upstream.DisableCompression = true
	transport, err := rest.TransportFor(upstream)
	if err != nil {
		return "", nil, err
	}
	target := &url.URL{Scheme: "https", Host: loopback(c.ports.apiServer)}
	port, stop, err := c.serve(middleware(withWholeBody(&httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	})))
	if err != nil {
		return "", nil, err
	}
	kubeconfig = c.path(fmt.Sprintf("proxy-%d.kubeconfig", port))
	if err := c.writeKubeconfig(kubeconfig, loopback(port), c.adminToken); err != nil {
		stop()
		return "", nil, err
	}
	return kubeconfig, stop, nil
}

// withWholeBody reads a request before passing it on. An HTTP/2 client stops sending once it is refused, and
// ReverseProxy would wait for the rest forever.
func withWholeBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// serve runs a TLS server on loopback until it or the cluster is stopped.
func (c *Cluster) serve(handler http.Handler) (port int, stop func(), err error) {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return 0, nil, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.ServeTLS(listener, c.path(certFile), c.path(keyFile)) }()
	stop = func() {
		_ = server.Close()
		_ = listener.Close() // the server may not have taken it over yet
	}
	c.onStop(stop)
	return listener.Addr().(*net.TCPAddr).Port, stop, nil
}
