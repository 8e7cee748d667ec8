package secretstore

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
)

func TestVault(t *testing.T) {
	isolate(t)
	v := teststore.StartVault(t)
	v.Put(t, "db", map[string]string{"password": "old"})
	v.Put(t, "db", map[string]string{"password": password, "user": "app"})
	v.Put(t, "team a/100%", map[string]string{"k": "odd name"})
	v.Put(t, "deleted", map[string]string{"k": password})
	v.Write(t, "secret/delete/deleted", `{"versions": [1]}`)
	v.Write(t, "sys/mounts/old/kv", `{"type": "kv"}`)
	v.Write(t, "old/kv/db", `{"password": "one", "data": {"password": "nested"}, "metadata": {"version": 1}}`)
	v.Write(t, "sys/mounts/transit", `{"type": "transit"}`)
	v.Write(t, "sys/policies/acl/db", `{"policy": "path \"secret/data/db\" {capabilities = [\"read\"]}"}`)
	v.Write(t, "auth/token/create", `{"id": "narrow", "policies": ["db"], "no_default_policy": true}`)
	home := t.TempDir()
	writeFile(t, filepath.Join(home, ".vault-token"), "narrow\n")
	const db = "vault://secret/db#password"
	narrow := []string{"VAULT_TOKEN=narrow"}
	bao := []string{"VAULT_ADDR=", "VAULT_CACERT=", "VAULT_TOKEN=other", "BAO_ADDR=" + v.Address, "BAO_CACERT=" + v.CACert}

	testReads(t, v.Env(), []readCase{
		{name: "the API's path", address: "vault://secret/data/db#password", want: password},
		{name: "the CLI's path", address: db, env: narrow, want: password},
		{name: "a version", address: "vault://secret/db?version=1#password", want: "old"},
		{name: "an odd name", address: "vault://secret/team a/100%#k", want: "odd name"},
		{name: "KV 1 that looks like KV 2", address: "vault://old/kv/db#password", want: "one"},
		{name: "the token file", address: db, env: []string{"VAULT_TOKEN=", "HOME=" + home}, want: password},
		{name: "settings for other commands", address: db, env: []string{"VAULT_WRAP_TTL=1m", "VAULT_TOKEN=narrow\n"}, want: password},
		{name: "OpenBao's variables", address: db, env: append(bao, "BAO_TOKEN=narrow"), want: password},
		{name: "OpenBao's login", address: db, env: bao, wantErr: "run `bao login`, or set BAO_TOKEN"},
		{name: "another server's token", address: db, env: []string{"VAULT_TOKEN=", "BAO_ADDR=" + brokenServer(t), "BAO_TOKEN=narrow"}, wantErr: "there is no token"},

		{name: "no server", address: db, env: []string{"VAULT_ADDR="}, wantErr: "set VAULT_ADDR or BAO_ADDR"},
		{name: "down", address: db, env: []string{"VAULT_ADDR=" + brokenServer(t)}, wantErr: "vault://secret/db: cannot reach Vault at 127.0.0.1:"},
		{name: "unknown CA", address: db, env: []string{"VAULT_CACERT="}, wantErr: "certificate"},
		{name: "wrong token", address: db, env: []string{"VAULT_TOKEN=" + password}, wantErr: "refused the login (the token is invalid or has expired)"},
		{name: "no policy", address: "vault://secret/deleted#k", env: narrow, wantErr: "needs a policy that can read secret/data/deleted"},
		{name: "no secret", address: "vault://secret/none#k", wantErr: "there is no such secret"},
		{name: "no mount", address: "vault://none/db#k", wantErr: "check the mount's name"},
		{name: "deleted", address: "vault://secret/deleted#k", wantErr: "version 1 of the secret was deleted"},
		{name: "no key", address: "vault://secret/db#pasword", wantErr: `no key "pasword"; choose from password, user`},
		{name: "KV 1 with data", address: "vault://old/kv/data/db#password", wantErr: "try vault://old/kv/db"},
		{name: "KV 1 with a version", address: "vault://old/kv/db?version=1#password", wantErr: "keeps no versions"},
		{name: "another engine", address: "vault://transit/keys/a#k", wantErr: "only KV engines"},
	})
	v.Write(t, "sys/seal", `{}`)
	testReads(t, v.Env(), []readCase{{name: "sealed", address: db, wantErr: "is not available (Vault is sealed)"}})
}

// The free edition of Vault has no namespaces.
func TestVaultBehindAProxy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/sys/internal/ui/mounts/team/kv/db":
			fmt.Fprint(w, `{"data": {"path": "kv/", "type": "kv", "options": {"version": "2"}}}`)
		case "/v1/kv/data/db", "/v1/team/kv/data/db":
			fmt.Fprintf(w, `{"data": {"data": {"namespace": %q}, "metadata": {"version": 1}}}`, r.Header.Get("X-Vault-Namespace"))
		case "/v1/kv/page":
			fmt.Fprint(w, "<html>"+password)
		case "/v1/kv/huge":
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, strings.Repeat(" ", int(sizeLimit)+1))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	testReads(t, []string{"BAO_ADDR=" + server.URL, "BAO_NAMESPACE=org"}, []readCase{
		{name: "mounts are hidden", address: "vault://kv/data/db#namespace", want: "org"},
		{name: "so data is required", address: "vault://kv/db#namespace", wantErr: "for KV 2 write MOUNT/data/PATH"},
		{name: "a namespace in the path", address: "vault://team/kv/db#namespace", want: "org"},
		{name: "a login page", address: "vault://kv/page#k", wantErr: "holds no secret"},
		{name: "too large", address: "vault://kv/huge#k", wantErr: "larger than the limit"},
	})
}

// brokenServer returns the URL of a server that drops every connection.
func brokenServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(server.Close)
	return server.URL
}
