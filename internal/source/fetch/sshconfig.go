package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/kevinburke/ssh_config"

	"github.com/kdeploy/kdeploy/internal/limited"
)

// sshSettings is how to reach one host, by its URL and ssh's config files.
type sshSettings struct {
	address, user  string
	identityFiles  []string
	identitiesOnly bool
	// problems explain a failed login. They stop none, since a host may need no settings.
	problems []string
}

// defaultSSHConfigs includes the account's home, which ssh reads even where HOME is another folder.
func defaultSSHConfigs() []string {
	var paths []string
	if home, err := os.UserHomeDir(); err == nil {
		paths = append(paths, filepath.Join(home, ".ssh", "config"))
	}
	if account, err := user.Current(); err == nil {
		paths = append(paths, filepath.Join(account.HomeDir, ".ssh", "config"))
	}
	return append(slices.Compact(paths), "/etc/ssh/ssh_config")
}

// matchLine starts a block for which the parser would refuse the whole file.
var matchLine = regexp.MustCompile(`(?im)^[ \t]*match[ \t=].*$`)

func readSSHSettings(paths []string, url string, endpoint *transport.Endpoint) sshSettings {
	var settings sshSettings
	values := map[string][]string{}
	for _, path := range paths {
		if err := readSSHConfig(path, endpoint.Host, values); err != nil && !errors.Is(err, fs.ErrNotExist) {
			settings.problems = append(settings.problems, fmt.Sprintf("%s was skipped: %v", path, err))
		}
	}
	first := func(key string) string { return cmp.Or(values[key]...) }

	host := strings.ReplaceAll(cmp.Or(first("HostName"), "%h"), "%h", strings.Trim(endpoint.Host, "[]"))
	port := cmp.Or(first("Port"), "22")
	// go-git gives user@host:path the port 22.
	if endpoint.Port != 0 && (endpoint.Port != 22 || strings.HasPrefix(url, "ssh://")) {
		port = strconv.Itoa(endpoint.Port)
	}
	localUser := os.Getenv("USER")
	if account, err := user.Current(); err == nil {
		localUser = account.Username
	}
	settings.address, settings.user = net.JoinHostPort(host, port), cmp.Or(endpoint.User, first("User"), localUser)
	settings.identitiesOnly = strings.EqualFold(first("IdentitiesOnly"), "yes")

	home, _ := os.UserHomeDir() // without one, no key is found in it
	tokens := strings.NewReplacer("%%", "%", "%d", home, "%h", host, "%n", endpoint.Host, "%p", port, "%r", settings.user, "%u", localUser)
	for _, path := range values["IdentityFile"] {
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = "%d/" + rest
		}
		settings.identityFiles = append(settings.identityFiles, tokens.Replace(path))
	}
	return settings
}

// readSSHConfig appends a file's values for a host.
func readSSHConfig(path, host string, values map[string][]string) error {
	data, err := limited.Settings.ReadFile(path)
	if err != nil {
		return err
	}
	config, err := ssh_config.DecodeBytes(matchLine.ReplaceAll(data, []byte("Host !*")))
	if err != nil {
		return err
	}
	for _, key := range []string{"HostName", "Port", "User", "IdentityFile", "IdentitiesOnly"} {
		found, err := config.GetAll(host, key)
		if err != nil {
			return err
		}
		for _, value := range found {
			values[key] = append(values[key], strings.Trim(value, "\" \t\r"))
		}
	}
	return nil
}
