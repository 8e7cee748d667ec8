package teststore

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/lib/pq"
)

// PostgresPassword is the password in the URL that StartPostgres returns.
const PostgresPassword = "test-database-password"

// StartPostgres runs PostgreSQL until the test ends, and returns a superuser's URL of an empty database.
// It skips the test where the server is not installed.
func StartPostgres(t testing.TB) (backendURL string) {
	t.Helper()
	bin := postgresPrograms(t)
	var user *syscall.Credential
	if os.Getuid() == 0 { // PostgreSQL refuses to run as root
		const nobody = 65534
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	box := newSandbox(t, user)
	check(t, os.WriteFile(filepath.Join(box.dir, "password"), []byte(PostgresPassword), 0o644))
	initdb := box.command(filepath.Join(bin, "initdb"), "--pgdata=data", "--username=kdeploy", "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}

	port := freePorts(t, 1)[0]
	backendURL = "postgres://kdeploy:" + PostgresPassword + "@127.0.0.1:" + port + "/postgres?sslmode=disable"
	connector, err := pq.NewConnector(backendURL)
	check(t, err)
	db := sql.OpenDB(connector)
	defer func() { check(t, db.Close()) }()
	box.serve(t, "QUIT", db.Ping, filepath.Join(bin, "postgres"), "-D", "data", "-p", port,
		"-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=", "-c", "fsync=off")
	return backendURL
}

// postgresPrograms returns the folder of the server's programs, which Debian keeps off PATH.
func postgresPrograms(t testing.TB) string {
	t.Helper()
	candidates, err := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	check(t, err)
	for _, candidate := range append(candidates, "postgres") {
		if path, err := exec.LookPath(candidate); err == nil {
			path, err = filepath.EvalSymlinks(path)
			check(t, err)
			return filepath.Dir(path)
		}
	}
	t.Skip("no PostgreSQL server: install the postgresql package, or put postgres on PATH")
	return ""
}
