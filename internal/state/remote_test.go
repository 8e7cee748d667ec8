package state

import (
	"database/sql"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pulumi/pulumi/pkg/v3/backend/diy/postgres"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
)

func TestS3(t *testing.T) {
	backend, env := teststore.StartS3(t)
	setEnv(t, env...)
	usePassphrase(t, "correct horse")
	options := Options{Backend: backend, Deployment: "app"}
	testLifeCycle(t, options)

	t.Run("the path is a prefix", func(t *testing.T) {
		must(t, open(t, options).Write(t.Context(), "inventory", []byte("mine")))
		root := open(t, Options{Backend: strings.Replace(backend, "/ci?", "?", 1), Deployment: "app"})
		holds(t, "mine")(root.read(t.Context(), "ci/kdeploy/app/inventory"))
	})
	t.Run("a missing bucket is not empty", func(t *testing.T) {
		wantOpenError(t, Options{Backend: strings.Replace(backend, "s3://", "s3://no-", 1), Deployment: "app"}, "check that the bucket exists")
	})
	t.Run("a forbidden bucket is not empty", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "outdated")
		wantOpenError(t, options, "403")
	})
}

func TestAnS3ServerThatRefusesChecksumsCanBeWrittenTo(t *testing.T) {
	var written atomic.Pointer[string]
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for name := range r.Header {
			if strings.Contains(name, "Checksum") || name == "X-Amz-Trailer" {
				w.WriteHeader(http.StatusBadRequest)
				_, _ = io.WriteString(w, "<Error><Code>UnsupportedHeader</Code></Error>")
				return
			}
		}
		written.Store(new(string(body)))
	})
	setEnv(t, teststore.AWSEnv()...)
	write := func(query, variable, content string) error {
		t.Setenv("AWS_REQUEST_CHECKSUM_CALCULATION", variable)
		b, _, err := openBackend(t.Context(), Options{Backend: "s3://bucket?use_path_style=true&endpoint=" + server.URL + query})
		must(t, err)
		defer func() { must(t, b.close()) }()
		return b.write(t.Context(), "inventory", []byte(content))
	}
	wantError(t, write("", "", "by default"), "UnsupportedHeader")
	must(t, write("&request_checksum_calculation=when_required", "", "by the URL"))
	holds(t, "by the URL")([]byte(*written.Load()), true, nil)
	must(t, write("", "when_required", "by the variable"))
	holds(t, "by the variable")([]byte(*written.Load()), true, nil)
}

func TestPostgres(t *testing.T) {
	backend := teststore.StartPostgres(t)
	usePassphrase(t, "correct horse")
	options := Options{Backend: backend + "&table=Deploys", Deployment: "app"}
	db, err := sql.Open("postgres", backend)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })

	t.Run("opening makes no table", func(t *testing.T) {
		open(t, options)
		if _, err := db.Exec("SELECT FROM deploys"); !isTableMissing(err) {
			t.Errorf("got %v", err)
		}
	})
	testLifeCycle(t, options)
	must(t, open(t, options).WriteCheckpoint(t.Context(), "src-web", []byte("{}")))

	t.Run("Pulumi's driver reads a checkpoint", func(t *testing.T) {
		u, err := url.Parse(options.Backend)
		must(t, err)
		pulumi, err := postgres.NewPostgresBucket(t.Context(), u)
		must(t, err)
		data, err := pulumi.Bucket().ReadAll(t.Context(), "postgres/.pulumi/stacks/app/src-web.json")
		holds(t, "{}")(data, true, err)
		must(t, pulumi.Close())
	})
	t.Run("reading needs only SELECT", func(t *testing.T) {
		_, err := db.Exec("CREATE USER reader PASSWORD '" + teststore.PostgresPassword + "'")
		must(t, err)
		reader := Options{Backend: strings.Replace(options.Backend, "kdeploy:", "reader:", 1), Deployment: "app"}
		wantOpenError(t, reader, "permission denied")
		_, err = db.Exec("GRANT SELECT ON deploys TO reader")
		must(t, err)
		holds(t, "{}")(open(t, reader).ReadCheckpoint(t.Context(), "src-web"))
	})
	t.Run("errors hold no password", func(t *testing.T) {
		for wrong, want := range map[string]string{
			strings.Replace(backend, "@", "%27%20x@", 1):      "password authentication failed",
			strings.Replace(backend, "/postgres?", "/no?", 1): "does not exist",
		} {
			message := wantOpenError(t, Options{Backend: wrong, Deployment: "app"}, want)
			if strings.Contains(message, teststore.PostgresPassword) {
				t.Errorf("the password is in: %s", message)
			}
		}
	})
}

// gocloud takes each of these failures for a missing blob.
func TestACloudsFailureIsNotAMissingRecord(t *testing.T) {
	type reply struct {
		status     int
		code, body string
	}
	var next atomic.Pointer[reply]
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("x-ms-error-code", next.Load().code)
		w.Header().Set("x-amz-request-id", "A301B")
		w.WriteHeader(next.Load().status)
		_, _ = io.WriteString(w, next.Load().body)
	})
	address := strings.TrimPrefix(server.URL, "http://")
	setEnv(t, teststore.AWSEnv()...)
	setEnv(t, "STORAGE_EMULATOR_HOST="+address, "GOOGLE_CREDENTIALS=", "GOOGLE_OAUTH_ACCESS_TOKEN=test",
		"AZURE_STORAGE_ACCOUNT=test", "AZURE_STORAGE_KEY=dGVzdA==", "AZURE_STORAGE_CONNECTION_STRING=")

	for backend, c := range map[string]struct{ missing, failure reply }{
		"s3://bucket?use_path_style=true&endpoint=" + server.URL: {
			reply{status: 404, body: "<Error><Code>NoSuchKey</Code></Error>"},
			reply{status: 403, body: "<Error><Code>AccessDenied</Code></Error>"},
		},
		"gs://bucket": {reply{status: 404}, reply{status: 403}},
		"azblob://bucket?protocol=http&localemu=true&domain=" + address: {
			reply{status: 404, code: "BlobNotFound"}, reply{status: 404, code: "ContainerNotFound"},
		},
	} {
		b, _, err := openBackend(t.Context(), Options{Backend: backend})
		must(t, err)
		next.Store(&c.missing)
		holds(t, "")(b.read(t.Context(), "inventory"))
		next.Store(&c.failure)
		_, _, err = b.read(t.Context(), "inventory")
		wantError(t, err, "check that the bucket exists")
		must(t, b.close())
	}
}
