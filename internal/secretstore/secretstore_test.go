package secretstore

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/sandbox"
)

// password must be in no error.
const password = "hunter2-canary"

// isolate removes the user's own logins and endpoints, and then sets the NAME=value pairs.
func isolate(t *testing.T, env ...string) {
	t.Helper()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		for _, prefix := range []string{"VAULT_", "BAO_", "AWS_", "GOOGLE_", "CLOUDSDK_"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "")
			}
		}
	}
	t.Setenv("HOME", t.TempDir())
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// expect checks for a value, or for an error that holds wantErr and not the password.
func expect(t *testing.T, got string, err error, want, wantErr string) {
	t.Helper()
	switch {
	case wantErr == "" && (err != nil || got != want):
		t.Errorf("got %q, %v; want %q", got, err, want)
	case wantErr != "" && (err == nil || got != "" || !strings.Contains(err.Error(), wantErr) || strings.Contains(err.Error(), password)):
		t.Errorf("got %q, %v; want an error with %q, and without the password", got, err, wantErr)
	}
}

type readCase struct {
	name, address string
	env           []string
	want, wantErr string
}

func testReads(t *testing.T, env []string, cases []readCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			isolate(t, append(env[:len(env):len(env)], c.env...)...)
			got, err := Read(t.Context(), c.address)
			expect(t, got, err, c.want, c.wantErr)
		})
	}
}

func TestCheckSaysWhatToWriteAndQuotesNothing(t *testing.T) {
	for address, wantErr := range map[string]string{
		"vault://secret/data/db#password":                                        "",
		" vault:///secret/team a/db?version=2#password\n":                        "",
		"awssecretsmanager://rds!db-1?decoder=string&region=eu-west-1":           "",
		"awssecretsmanager://arn:aws:secretsmanager:eu-west-1:12:secret:db-a1#k": "",
		"awsparamstore:///prod/db":                                               "",
		"gcpsecretmanager://projects/p/locations/us-east1/secrets/s/versions/3":  "",

		"":                   "must start with one of vault://, awssecretsmanager://, awsparamstore://, gcpsecretmanager://",
		password:             "must start with",
		password + "://a/b":  "must start with",
		"op://infra/ci/item": "{command: [PROGRAM, ARGUMENT]}",
		"vault://me:" + password + "@host/secret/db#k": "come from VAULT_ADDR",
		"vault://host:8200/secret/db#k":                "come from VAULT_ADDR",
		"vault://db#k":                                 "write the mount, the path and the key",
		"vault://secret/../sys/x#k":                    "write the mount, the path and the key",
		"vault://secret/db":                            "end it with #KEY",
		"vault://secret/db#k?version=1":                "options must come before the key",
		"vault://secret/db?version=new#k":              "must be a number",
		"vault://secret/db?token=" + password + "#k":   "vault:// takes version",
		"awssecretsmanager://db#":                      "end it with #KEY",
		"awssecretsmanager://id:" + password + "@db":   "as in awssecretsmanager://prod/db#password",
		"awssecretsmanager://db?region=a&region=b":     "each once",
		"awsparamstore://db?endpoint=localhost:4566":   "must be a URL",
		"awsparamstore://":                             "as in awsparamstore:///prod/db/password",
		"gcpsecretmanager://p/s":                       "projects/PROJECT/secrets/NAME",
	} {
		t.Run(address, func(t *testing.T) { expect(t, "", Check(address), "", wantErr) })
	}
}

func TestPick(t *testing.T) {
	for _, c := range []struct{ secret, want, wantErr string }{
		{secret: `{"k": "a\n\"b\" <c>"}`, want: "a\n\"b\" <c>"},
		{secret: "\ufeff{\"k\": \"a\"}\r\n", want: "a"},
		{secret: `{"k": 12345678901234567890}`, want: "12345678901234567890"},
		{secret: `{"k": {"a":true}}`, want: `{"a":true}`},
		{secret: `{"k": null}`, want: ""},
		{secret: `{"user": "me", "K": "` + password + `"}`, wantErr: `no key "k"; choose from K, user`},
		{secret: `{}`, wantErr: "nor any other"},
		{secret: password, wantErr: "not a JSON object"},
	} {
		got, err := pick([]byte(c.secret), "k")
		expect(t, string(got), err, c.want, c.wantErr)
	}
}

func TestRun(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "value"), "from the folder\n")
	if err := os.Symlink("/bin/sh", filepath.Join(dir, "local")); err != nil {
		t.Fatal(err)
	}
	sh := func(script string) []string { return []string{"sh", "-c", script} }
	for name, c := range map[string]struct {
		command       []string
		want, wantErr string
	}{
		"one line break is dropped": {command: sh(`printf ' a\n\n'; echo note >&2`), want: " a\n"},
		"also that of Windows":      {command: sh(`printf 'a\r\n'`), want: "a"},
		"no shell":                  {command: []string{"echo", "$HOME; *"}, want: "$HOME; *"},
		"in the folder":             {command: []string{"./local", "-c", "cat value"}, want: "from the folder"},
		"no input":                  {command: []string{"cat"}},
		"failure":                   {command: sh(`echo ` + password + `; seq 9 >&2; exit 3`), wantErr: "sh failed with exit status 3: 5\n6\n7\n8\n9"},
		"traced failure":            {command: sh(`set -x; echo ` + password + `; false`), wantErr: "echo ***"},
		"missing":                   {command: []string{"no-such-program", password}, wantErr: "no-such-program was not found"},
		"one string":                {command: []string{"get --token " + password}, wantErr: "[get, ARGUMENT]"},
		"empty":                     {wantErr: "the command is empty"},
		"endless":                   {command: []string{"yes", password}, wantErr: "larger than the limit of 8 MiB"},
		"binary":                    {command: sh(`printf '\377'`), wantErr: "not UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Run(t.Context(), c.command, dir)
			expect(t, got, err, c.want, c.wantErr)
		})
	}
}

func TestASandboxOrAnEndedContextReadsNothing(t *testing.T) {
	isolate(t)
	dir := t.TempDir()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for want, ctx := range map[error]context.Context{sandbox.ErrDenied: sandbox.New(dir).Enter(t.Context()), context.Canceled: ended} {
		if _, err := Read(ctx, "vault://secret/db#password"); !errors.Is(err, want) {
			t.Errorf("Read: got %v, want %v", err, want)
		}
		if _, err := Run(ctx, []string{"touch", "ran"}, dir); !errors.Is(err, want) {
			t.Errorf("Run: got %v, want %v", err, want)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
		t.Error("the command ran")
	}
}
