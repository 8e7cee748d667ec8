package secretstore

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/kdeploy/kdeploy/internal/limited"
)

const googleLoginAdvice = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"

func readGoogle(ctx context.Context, a address) ([]byte, error) {
	token, err := googleToken(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot log in to Google (%w); %s", err, googleLoginAdvice)
	}
	url := googleURL(a)
	reply, err := ask(ctx, serverName("Google Secret Manager", url), func() (*http.Response, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return nil, err
		}
		token.SetAuthHeader(request)
		return http.DefaultClient.Do(request)
	})
	if err != nil {
		return nil, err
	}
	var body struct {
		Payload *struct{ Data []byte }
		Error   struct{ Message string }
	}
	err = reply.decode(&body) // a proxy's refusal has only its status
	switch reply.status {
	case http.StatusOK:
		if err != nil || body.Payload == nil {
			return nil, reply.unexpected()
		}
		return body.Payload.Data, nil
	case http.StatusNotFound:
		return nil, fmt.Errorf("%w in Google Secret Manager; check the project, the name and the version", errNoSecret)
	case http.StatusUnauthorized:
		return nil, reply.loginRefused(body.Error.Message, googleLoginAdvice)
	case http.StatusForbidden:
		return nil, reply.denied(body.Error.Message, "roles/secretmanager.secretAccessor")
	}
	return nil, reply.failure(body.Error.Message)
}

// googleURL honours gcloud's variable for another endpoint. A regional secret is served only by its region.
func googleURL(a address) string {
	endpoint := "https://secretmanager.googleapis.com"
	parts := strings.Split(a.name, "/")
	if parts[2] == "locations" {
		endpoint = "https://secretmanager." + parts[3] + ".rep.googleapis.com"
	}
	endpoint = cmp.Or(a.options.Get("endpoint"), os.Getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER"), endpoint)
	version := a.name
	if parts[len(parts)-2] != "versions" {
		version += "/versions/latest"
	}
	return strings.TrimSuffix(endpoint, "/") + "/v1/" + version + ":access"
}

// googleToken tries the logins of a gs:// state, in the same order.
func googleToken(ctx context.Context) (*oauth2.Token, error) {
	const scope = "https://www.googleapis.com/auth/cloud-platform"
	// Some of the library's requests carry no context.
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: readTimeout, Transport: limitedTransport{http.DefaultTransport}})
	var credentials *google.Credentials
	var err error
	if text := os.Getenv("GOOGLE_CREDENTIALS"); text != "" {
		credentials, err = google.CredentialsFromJSON(ctx, []byte(text), scope) //nolint:staticcheck // the user's own login, of any type
	} else if token := strings.TrimSpace(os.Getenv("GOOGLE_OAUTH_ACCESS_TOKEN")); token != "" {
		return &oauth2.Token{AccessToken: token}, nil
	} else if err = limited.Settings.CheckFiles(os.Getenv("GOOGLE_APPLICATION_CREDENTIALS")); err == nil {
		credentials, err = google.FindDefaultCredentials(ctx, scope)
	}
	if err != nil {
		return nil, err
	}
	return credentials.TokenSource.Token()
}
