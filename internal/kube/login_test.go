package kube_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
)

// login is a kubeconfig whose credential plugin prints the content of a token file. Its server accepts one token.
type login struct {
	*kubetest.Space
	kubeconfig, dir string
	accepted        atomic.Value
}

// newLogin runs a line of shell at the start of the plugin.
func newLogin(s *kubetest.Space, first string) *login {
	l := &login{Space: s, dir: s.TempDir()}
	var stop func()
	var err error
	l.kubeconfig, stop, err = s.Cluster.Proxy(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == fmt.Sprint("Bearer ", l.accepted.Load()) {
				r.Header.Set("Authorization", "Bearer "+s.Cluster.RESTConfig().BearerToken)
			}
			server.ServeHTTP(w, r)
		})
	})
	s.Must(err)
	s.Cleanup(stop)
	l.rotate("first")
	script := fmt.Sprintf(`cd %q; echo >> runs; %s
		printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%%s"%%s}}' "$(cat token)" "$more"`, l.dir, first)
	l.useAuth(clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "/bin/sh", Args: []string{"-c", script}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}})
	return l
}

func (l *login) useAuth(auth clientcmdapi.AuthInfo) {
	config, err := clientcmd.LoadFromFile(l.kubeconfig)
	l.Must(err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &auth
	l.Must(clientcmd.WriteToFile(*config, l.kubeconfig))
}

func (l *login) rotate(token string) {
	l.Must(os.WriteFile(filepath.Join(l.dir, "token"), []byte(token), 0o600))
	l.accepted.Store(token)
}

func (l *login) expectRuns(want int) {
	l.Helper()
	runs, err := os.ReadFile(filepath.Join(l.dir, "runs"))
	l.Must(err)
	if len(runs) != want {
		l.Errorf("the plugin ran %d times, want %d", len(runs), want)
	}
}

// write makes several writes at once.
func (l *login) write(client *kube.Client) error {
	errs := make([]error, 5)
	var writing sync.WaitGroup
	for i := range errs {
		u := l.Parse(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}}", i))
		writing.Go(func() { _, errs[i] = client.Apply(l.Context(), u, kube.ApplyOptions{}) })
	}
	writing.Wait()
	return errors.Join(errs...)
}

func TestAgainstACluster(t *testing.T) {
	cluster := kubetest.Start(t)
	cluster.Case("a plugin may take as long as a browser login", func(s *kubetest.Space) {
		s.Parallel()
		l := newLogin(s, "sleep 9")
		s.Must(l.write(s.Connect(l.kubeconfig)))
		l.expectRuns(1)
	})
	cluster.Case("a login can be interrupted", func(s *kubetest.Space) {
		l := newLogin(s, "sleep 2")
		if _, err := kube.Connect(s.Within(100*time.Millisecond), kube.Options{Kubeconfig: l.kubeconfig}); !errors.Is(err, context.DeadlineExceeded) {
			s.Errorf("got %v", err)
		}
	})
	cluster.Case("a plugin that fails runs once, and is named", func(s *kubetest.Space) {
		l := newLogin(s, "exit 3")
		_, err := kube.Connect(s.Context(), kube.Options{Kubeconfig: l.kubeconfig})
		s.Says(err, "credential plugin /bin/sh failed", "exit code 3")
		if strings.Contains(err.Error(), "cannot reach") {
			s.Errorf("blames the network: %v", err)
		}
		l.expectRuns(1)
	})
	cluster.Case("after a 401 a request is sent again with the fresh token", func(s *kubetest.Space) {
		l := newLogin(s, "")
		client := s.Connect(l.kubeconfig)
		l.rotate("second")
		s.Must(l.write(client))
		l.expectRuns(2)
		l.accepted.Store("none")
		s.Says(l.write(client), "no longer accepts these credentials; log in again")
	})
	const failsOnce = "test -e fail && rm fail && exit 3"
	cluster.Case("a plugin that fails once after a 401 is run again", func(s *kubetest.Space) {
		l := newLogin(s, failsOnce)
		client := s.Connect(l.kubeconfig)
		l.rotate("second")
		s.Must(os.WriteFile(filepath.Join(l.dir, "fail"), nil, 0o600))
		_, err := client.Apply(s.Context(), s.Parse("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"), kube.ApplyOptions{})
		s.Must(err)
		l.expectRuns(3)
	})
	cluster.Case("a plugin that fails once when its token has expired is run again, but not for ever", func(s *kubetest.Space) {
		s.Parallel()
		l := newLogin(s, failsOnce+`; test -e broken && exit 4; more=', "expirationTimestamp": "2000-01-01T00:00:00Z"'`)
		client := s.Connect(l.kubeconfig)
		s.Must(os.WriteFile(filepath.Join(l.dir, "fail"), nil, 0o600))
		s.Must(l.write(client))
		s.Must(os.WriteFile(filepath.Join(l.dir, "broken"), nil, 0o600))
		s.Says(l.write(client), "credential plugin /bin/sh failed", "exit code 4")
	})
	cluster.Case("a reply that breaks off is asked for again", brokenReplies)
	cluster.Case("a deadline shows what the server said last", lastErrorAtADeadline)
	cluster.Case("after a 401 a token file is read again", func(s *kubetest.Space) {
		l := newLogin(s, "")
		l.useAuth(clientcmdapi.AuthInfo{TokenFile: filepath.Join(l.dir, "token")})
		client := s.Connect(l.kubeconfig)
		l.rotate("second")
		s.Must(l.write(client))
	})
	cluster.Case("a kind counts as removed only if nothing defines it", removedKinds)
	cluster.Case("an apply refuses unknown fields", unknownFields)
}
