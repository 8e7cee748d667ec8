package teststore

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

// VaultToken is the root token of the server that StartVault runs.
const VaultToken = "test-root-token"

// Vault is a development server with TLS, and a KV 2 engine at secret/.
type Vault struct {
	Address string
	// CACert is the file of the certificate that signed the server's.
	CACert string
	client *api.Client
}

// StartVault runs Vault until the test ends. It skips the test where vault is not installed.
func StartVault(t testing.TB) *Vault {
	t.Helper()
	program, err := localcluster.Tool("vault")
	if err != nil {
		t.Skipf("no Vault server: %v", err)
	}
	box := newSandbox(t, nil)
	listen := "127.0.0.1:" + freePorts(t, 1)[0]
	v := &Vault{Address: "https://" + listen, CACert: filepath.Join(box.dir, "vault-ca.pem")}
	// Without clustering it opens no second port.
	settings := filepath.Join(box.dir, "vault.hcl")
	check(t, os.WriteFile(settings, []byte("disable_clustering = true\n"), 0o600))
	box.serve(t, "KILL", v.connect, program, "server", "-config="+settings, "-dev-tls", "-dev-tls-cert-dir="+box.dir,
		"-dev-listen-address="+listen, "-dev-root-token-id="+VaultToken, "-dev-no-store-token")
	return v
}

// connect succeeds once the engine takes writes, which is some time after the server answers.
func (v *Vault) connect() (err error) {
	config := &api.Config{Address: v.Address}
	if err := config.ConfigureTLS(&api.TLSConfig{CACert: v.CACert}); err != nil {
		return err
	}
	if v.client, err = api.NewClient(config); err != nil {
		return err
	}
	v.client.SetToken(VaultToken)
	v.client.ClearNamespace()
	_, err = v.client.Logical().WriteBytes("secret/data/ready", []byte(`{"data": {}}`))
	return err
}

// Env returns the NAME=value pairs that log a client in as root, in place of the user's own settings.
func (v *Vault) Env() []string {
	return []string{
		"VAULT_ADDR=" + v.Address, "VAULT_CACERT=" + v.CACert, "VAULT_TOKEN=" + VaultToken,
		"VAULT_AGENT_ADDR=", "VAULT_NAMESPACE=", "BAO_ADDR=", "BAO_AGENT_ADDR=", "BAO_NAMESPACE=",
	}
}

// Put stores a new version of secret/NAME.
func (v *Vault) Put(t testing.TB, name string, keys map[string]string) {
	t.Helper()
	data, err := json.Marshal(keys)
	check(t, err)
	v.Write(t, "secret/data/"+name, `{"data": `+string(data)+`}`)
}

// Write sends JSON to a path of the API.
func (v *Vault) Write(t testing.TB, path, body string) {
	t.Helper()
	_, err := v.client.Logical().WriteBytes(path, []byte(body))
	check(t, err)
}
