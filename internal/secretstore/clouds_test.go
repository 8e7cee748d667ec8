package secretstore

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
)

// startAWS serves both stores and STS. A name that it does not know gives a description of the request.
func startAWS(t *testing.T) string {
	var throttled atomic.Bool
	scope := regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=([^/]+)/\d+/([^/]+)/([^/]+)/aws4_request, SignedHeaders=.*x-amz-target, Signature=`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("Action") == "AssumeRole" {
			fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role-key</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
				<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
			return
		}
		var in struct {
			SecretID, VersionID, VersionStage, Name string
			WithDecryption                          bool
		}
		fail := func(status int, code string) {
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"__type": "com.amazon#%s", "message": "as AWS says"}`, code)
		}
		signed := scope.FindStringSubmatch(r.Header.Get("Authorization"))
		switch err := json.NewDecoder(r.Body).Decode(&in); {
		case err != nil || signed == nil || signed[1] == "wrong":
			fail(400, "UnrecognizedClientException")
		case in.SecretID == "none":
			fail(400, "ResourceNotFoundException")
		case in.Name == "none":
			fail(400, "ParameterNotFound")
		case in.SecretID == "denied":
			fail(400, "AccessDeniedException")
		case in.SecretID == "down":
			fail(500, "InternalServiceError")
		case in.SecretID == "throttled" && !throttled.Swap(true):
			fail(400, "ThrottlingException")
		case in.SecretID == "json" || in.SecretID == "throttled":
			fmt.Fprintf(w, `{"SecretString": %q}`, `{"password": "`+password+`"}`)
		case in.SecretID == "bytes":
			fmt.Fprint(w, `{"SecretBinary": "dGV4dA=="}`)
		case in.SecretID == "binary":
			fmt.Fprint(w, `{"SecretBinary": "/w=="}`)
		case r.Header.Get("X-Amz-Target") == "secretsmanager.GetSecretValue":
			fmt.Fprintf(w, `{"SecretString": "%s %s id=%s stage=%s"}`, signed[1:], in.SecretID, in.VersionID, in.VersionStage)
		case r.Header.Get("X-Amz-Target") == "AmazonSSM.GetParameter" && in.WithDecryption:
			fmt.Fprintf(w, `{"Parameter": {"Value": "%s %s"}}`, signed[1:], in.Name)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAWS(t *testing.T) {
	server, broken := startAWS(t), brokenServer(t)
	profiles := writeFile(t, filepath.Join(t.TempDir(), "config"), `
[profile ops]
region = ap-south-1
aws_access_key_id = ops-key
aws_secret_access_key = s
[profile garbled]
credential_process = echo `+password+"\n")
	const arn, id = "arn:aws:secretsmanager:eu-west-1:12:secret:db-a1", "a1b2c3d4-5678-90ab-cdef-0123456789ab"
	const sm, usual = "awssecretsmanager://", "[test-access-key us-east-1 "
	testReads(t, append(teststore.AWSEnv(), "AWS_ENDPOINT_URL="+server), []readCase{
		{name: "a key", address: sm + "json#password", want: password},
		{name: "bytes", address: sm + "bytes", want: "text"},
		{name: "a stage", address: sm + "prod/db?version=AWSPREVIOUS", want: usual + "secretsmanager] prod/db id= stage=AWSPREVIOUS"},
		{name: "an ARN and an id", address: sm + arn + "?version=" + id, want: "[test-access-key eu-west-1 secretsmanager] " + arn + " id=" + id + " stage="},
		{name: "a parameter", address: "awsparamstore:///prod/db", want: usual + "ssm] /prod/db"},
		{name: "without its slash", address: "awsparamstore://prod/db?version=2", want: usual + "ssm] /prod/db:2"},
		{name: "a profile", address: "awsparamstore://db?profile=ops", env: []string{"AWS_CONFIG_FILE=" + profiles, "AWS_REGION="}, want: "[ops-key ap-south-1 ssm] db"},
		{name: "a role", address: "awsparamstore://db?role=arn:aws:iam::12:role/r&region=eu-north-1", want: "[role-key eu-north-1 ssm] db"},
		{name: "the service's endpoint", address: sm + "bytes", env: []string{"AWS_ENDPOINT_URL=" + broken, "AWS_ENDPOINT_URL_SECRETS_MANAGER=" + server}, want: "text"},
		{name: "throttled once", address: sm + "throttled#password", want: password},

		{name: "out of reach", address: sm + "json?endpoint=" + broken, wantErr: "cannot reach AWS Secrets Manager at 127.0.0.1:"},
		{name: "down", address: sm + "down", wantErr: "is not available (as AWS says)"},
		{name: "no region", address: sm + "json", env: []string{"AWS_REGION="}, wantErr: "set AWS_REGION"},
		{name: "no login", address: sm + "json?profile=garbled", env: []string{"AWS_CONFIG_FILE=" + profiles}, wantErr: "cannot log in to AWS"},
		{name: "wrong login", address: sm + "json", env: []string{"AWS_ACCESS_KEY_ID=wrong"}, wantErr: "refused the login"},
		{name: "denied", address: sm + "denied", wantErr: "needs secretsmanager:GetSecretValue"},
		{name: "no secret", address: sm + "none", wantErr: "no such secret in AWS Secrets Manager"},
		{name: "no parameter", address: "awsparamstore://none", wantErr: "the region, which is us-east-1"},
		{name: "no key", address: sm + "json#user", wantErr: `no key "user"`},
		{name: "binary", address: sm + "binary", wantErr: "not UTF-8"},
	})
}

// This test only computes the addresses, and sends nothing.
func TestTheCloudsOwnEndpoints(t *testing.T) {
	for _, c := range []struct{ region, fips, want string }{
		{"us-east-1", "false", "https://ssm.us-east-1.amazonaws.com"},
		{"us-east-1", "true", "https://ssm-fips.us-east-1.amazonaws.com"},
		{"cn-north-1", "false", "https://ssm.cn-north-1.amazonaws.com.cn"},
	} {
		isolate(t, append(teststore.AWSEnv(), "AWS_REGION="+c.region, "AWS_USE_FIPS_ENDPOINT="+c.fips,
			"AWS_ENDPOINT_URL="+brokenServer(t), "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true")...)
		settings, err := awsSettings(t.Context(), address{})
		if err != nil {
			t.Fatal(err)
		}
		got, err := awsCall{service: "ssm"}.endpoint(t.Context(), settings, address{})
		expect(t, got, err, c.want, "")
	}
	for name, want := range map[string]string{
		"projects/p/secrets/versions":                        "https://secretmanager.googleapis.com/v1/projects/p/secrets/versions/versions/latest:access",
		"projects/p/locations/us-east1/secrets/s/versions/3": "https://secretmanager.us-east1.rep.googleapis.com/v1/projects/p/locations/us-east1/secrets/s/versions/3:access",
	} {
		expect(t, googleURL(address{name: name}), nil, want, "")
	}
}

func TestGoogle(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fail := func(status int) {
			w.WriteHeader(status)
			fmt.Fprint(w, `{"error": {"message": "as Google says"}}`)
		}
		switch name := strings.TrimPrefix(r.URL.Path, "/v1/projects/p/secrets/"); {
		case name == "/token" && r.FormValue("refresh_token") == "valid":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token": "test", "token_type": "Bearer"}`)
		case r.Header.Get("Authorization") != "Bearer test":
			fail(401)
		case name == "db/versions/latest:access":
			fmt.Fprintf(w, `{"payload": {"data": %q}}`, base64.StdEncoding.EncodeToString([]byte(`{"password": "`+password+`"}`)))
		case name == "db/versions/1:access":
			fail(400)
		case name == "denied/versions/latest:access":
			fail(403)
		case name == "silent/versions/latest:access":
			<-r.Context().Done()
		default:
			fail(404)
		}
	}))
	defer server.Close()
	login := func(refreshToken string) string {
		return fmt.Sprintf(`{"type": "authorized_user", "client_id": "a", "client_secret": %q, "refresh_token": %q, "token_uri": "%s/token"}`, password, refreshToken, server.URL)
	}
	// With a file of credentials the library never looks for a metadata server.
	env := []string{
		"GOOGLE_APPLICATION_CREDENTIALS=" + writeFile(t, filepath.Join(t.TempDir(), "login.json"), login("valid")),
		"GCE_METADATA_HOST=" + server.Listener.Addr().String(), "CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER=" + server.URL + "/",
	}
	const secrets = "gcpsecretmanager://projects/p/secrets/"
	testReads(t, env, []readCase{
		{name: "default credentials", address: secrets + "db#password", want: password},
		{name: "a token", address: secrets + "db", env: []string{"GOOGLE_OAUTH_ACCESS_TOKEN=test\n"}, want: `{"password": "` + password + `"}`},
		{name: "revoked", address: secrets + "db", env: []string{"GOOGLE_CREDENTIALS=" + login("revoked")}, wantErr: "cannot log in to Google"},
		{name: "wrong token", address: secrets + "db", env: []string{"GOOGLE_OAUTH_ACCESS_TOKEN=" + password}, wantErr: "refused the login (as Google says)"},
		{name: "out of reach", address: secrets + "db?endpoint=" + brokenServer(t), wantErr: "cannot reach Google Secret Manager"},
		{name: "denied", address: secrets + "denied", wantErr: "needs roles/secretmanager.secretAccessor"},
		{name: "disabled", address: secrets + "db/versions/1", wantErr: "refused the request: as Google says"},
		{name: "no secret", address: secrets + "none", wantErr: "there is no such secret"},
	})

	isolate(t, append(env, "GOOGLE_OAUTH_ACCESS_TOKEN=test")...)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	got, err := readGoogle(ctx, address{name: "projects/p/secrets/silent"})
	expect(t, string(got), err, "", "did not answer within")
}
