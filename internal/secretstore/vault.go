package secretstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/vault/api"

	"github.com/kdeploy/kdeploy/internal/limited"
)

// vault is a client of Vault or OpenBao, which have the same API.
type vault struct {
	client *api.Client
	server string
	// prefix starts the names of the variables: VAULT_ or BAO_.
	prefix string
}

// mount is the secrets engine that serves a path.
type mount struct {
	Path    string
	Type    string
	Options struct{ Version string }
}

func readVault(ctx context.Context, a address) ([]byte, error) {
	v, err := newVault()
	if err != nil {
		return nil, err
	}
	path := strings.TrimPrefix(a.name, "/")
	m, err := v.mountOf(ctx, path)
	if err != nil {
		return nil, err
	}
	switch inMount := strings.TrimPrefix(path, m.Path); {
	case !slices.Contains([]string{"", "kv", "generic", "cubbyhole", "ns_cubbyhole"}, m.Type):
		// Such an engine makes a new secret for each read, so every run would have a change.
		return nil, fmt.Errorf("%s is a %s engine, and only KV engines can be read", m.Path, m.Type)
	case m.Options.Version == "2" && !strings.HasPrefix(inMount, "data/"):
		path = m.Path + "data/" + inMount
	case m.Type != "" && m.Options.Version != "2" && a.options.Has("version"):
		return nil, fmt.Errorf("%s is a KV 1 engine, which keeps no versions; remove ?version=", m.Path)
	}

	reply, err := v.get(ctx, path, a.options)
	if err != nil {
		return nil, err
	}
	if reply.status != http.StatusOK {
		return nil, v.explain(reply, path, m)
	}
	var secret struct{ Data json.RawMessage }
	if reply.decode(&secret) != nil || secret.Data == nil {
		return nil, reply.unexpected()
	}
	// KV 2 nests the keys. Where the mount is unknown, only the answer's shape tells.
	var nested struct {
		Data     json.RawMessage
		Metadata struct{ Version int }
	}
	if (m.Options.Version == "2" || m.Type == "") && json.Unmarshal(secret.Data, &nested) == nil && nested.Metadata.Version > 0 {
		return nested.Data, nil
	}
	return secret.Data, nil
}

// mountOf asks as `vault kv get` does, which needs no policy of its own. It returns the zero mount if Vault does not tell.
func (v vault) mountOf(ctx context.Context, path string) (mount, error) {
	reply, err := v.get(ctx, "sys/internal/ui/mounts/"+path, nil)
	if err != nil {
		return mount{}, err
	}
	if reply.isBusy() {
		return mount{}, v.explain(reply, path, mount{})
	}
	var found struct{ Data mount }
	if reply.status != http.StatusOK || reply.decode(&found) != nil {
		return mount{}, nil
	}
	// A path may start with a namespace, which the mount's own path leaves out.
	if at := strings.Index("/"+path, "/"+found.Data.Path); at > 0 {
		found.Data.Path = path[:at] + found.Data.Path
	}
	return found.Data, nil
}

func (v vault) get(ctx context.Context, path string, query url.Values) (answer, error) {
	return ask(ctx, v.server, func() (*http.Response, error) {
		response, err := v.client.Logical().ReadRawWithDataWithContext(ctx, path, query)
		if response == nil {
			return nil, err
		}
		return response.Response, nil
	})
}

func (v vault) explain(reply answer, path string, m mount) error {
	var body struct {
		Errors []string
		Data   struct{ Metadata struct{ Version int } }
	}
	_ = reply.decode(&body) // a proxy's answer has only its status
	message := strings.Join(strings.Fields(strings.Join(body.Errors, "; ")), " ")
	logIn := fmt.Sprintf("run `%s login`, or set %sTOKEN", strings.ToLower(strings.TrimSuffix(v.prefix, "_")), v.prefix)
	isDenied := reply.status == http.StatusForbidden || reply.status == http.StatusUnauthorized
	inMount := strings.TrimPrefix(path, m.Path)
	switch {
	case isDenied && v.client.Token() == "":
		return reply.loginRefused("there is no token", logIn)
	case isDenied && strings.Contains(message, "invalid token"):
		return reply.loginRefused("the token is invalid or has expired", logIn)
	case isDenied && m.Type == "":
		return reply.denied("permission denied", "a policy that can read "+path+"; if its token has expired, "+logIn)
	case isDenied:
		return reply.denied("permission denied", "a policy that can read "+path)
	case reply.status != http.StatusNotFound:
		return reply.failure(message)
	case body.Data.Metadata.Version > 0:
		return fmt.Errorf("version %d of the secret was deleted; undelete it, or write a new one", body.Data.Metadata.Version)
	case m.Type == "":
		return fmt.Errorf("%w in %s; check the mount's name and %sNAMESPACE, and for KV 2 write MOUNT/data/PATH", errNoSecret, v.server, v.prefix)
	case m.Options.Version != "2" && strings.HasPrefix(inMount, "data/"):
		return fmt.Errorf("%w in %s; %s is a KV 1 engine, so try %s://%[3]s%[5]s", errNoSecret, v.server, m.Path, vaultScheme, strings.TrimPrefix(inMount, "data/"))
	}
	return fmt.Errorf("%w in %s; check the path and the version", errNoSecret, v.server)
}

func newVault() (vault, error) {
	// Each tool's variables stand in for the other's, unless they belong to another server.
	prefixes := []string{"VAULT_", "BAO_"}
	if hasVault, hasBao := os.Getenv("VAULT_ADDR") != "", os.Getenv("BAO_ADDR") != ""; hasVault && hasBao {
		prefixes = []string{"VAULT_"}
	} else if hasBao {
		prefixes = []string{"BAO_", "VAULT_"}
	}
	setting := func(name string) (value string) {
		for _, prefix := range prefixes {
			value = cmp.Or(value, strings.TrimSpace(os.Getenv(prefix+name)))
		}
		return value
	}

	endpoint := cmp.Or(setting("AGENT_ADDR"), setting("ADDR"))
	if !isEndpoint(endpoint) && !strings.HasPrefix(endpoint, "unix://") {
		return vault{}, errors.New("set VAULT_ADDR or BAO_ADDR to the server's URL, such as https://vault.example.com:8200")
	}
	v := vault{prefix: prefixes[0], server: serverName(map[string]string{"VAULT_": "Vault", "BAO_": "OpenBao"}[prefixes[0]], endpoint)}
	skipVerify, _ := strconv.ParseBool(setting("SKIP_VERIFY")) // anything else verifies
	certificates := &api.TLSConfig{
		CACert: setting("CACERT"), CAPath: setting("CAPATH"), CACertBytes: []byte(setting("CACERT_BYTES")),
		ClientCert: setting("CLIENT_CERT"), ClientKey: setting("CLIENT_KEY"),
		TLSServerName: setting("TLS_SERVER_NAME"), Insecure: skipVerify,
	}
	var err error
	if v.client, err = newVaultClient(endpoint, certificates); err != nil {
		return vault{}, fmt.Errorf("check the variables that start with %s: %w", v.prefix, err)
	}
	v.client.SetNamespace(setting("NAMESPACE"))
	token := setting("TOKEN")
	if token == "" {
		token, err = storedToken(setting("TOKEN_PATH"))
	}
	v.client.SetToken(token)
	return v, err
}

func newVaultClient(endpoint string, certificates *api.TLSConfig) (*api.Client, error) {
	if err := limited.Settings.CheckFiles(certificates.CACert, certificates.ClientCert, certificates.ClientKey); err != nil {
		return nil, err
	}
	config := api.DefaultConfig()
	if err := cmp.Or(config.Error, config.ConfigureTLS(certificates)); err != nil {
		return nil, err
	}
	// ask does the retries, and Read sets the time limit.
	config.Address, config.AgentAddress, config.MaxRetries, config.Timeout = endpoint, "", 0, 0
	client, err := api.NewClient(config)
	if err != nil {
		return nil, err
	}
	client.SetWrappingLookupFunc(func(_, _ string) string { return "" }) // VAULT_WRAP_TTL would hide the secret
	// NewClient requires the plain transport, for a Unix socket.
	config.HttpClient.Transport = limitedTransport{config.HttpClient.Transport}
	return client, nil
}

// storedToken reads what `vault login` and `bao login` save. Having none is no error, since an agent adds its own.
func storedToken(path string) (string, error) {
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", nil
		}
		path = filepath.Join(home, ".vault-token")
	}
	token, err := limited.Settings.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(token)), err
}
