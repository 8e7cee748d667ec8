package secretstore

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// awsCall is one operation of an AWS API. The SDK logs in and signs it. Its clients for the two stores are not
// linked, since each would bring a whole service into the binary for one call.
type awsCall struct {
	title string
	// service is the name in the host and the signature, and sdkID that in the settings of endpoints.
	service, sdkID string
	// target is the operation's X-Amz-Target, and permission its action in a policy.
	target, permission string
}

func readSecretsManager(ctx context.Context, a address) ([]byte, error) {
	request := struct {
		ID        string `json:"SecretId"`
		VersionID string `json:"VersionId,omitempty"`
		Stage     string `json:"VersionStage,omitempty"`
	}{ID: a.name}
	if version := a.options.Get("version"); regexp.MustCompile(`^[[:xdigit:]-]{32,}$|^terraform-`).MatchString(version) {
		request.VersionID = version
	} else {
		request.Stage = version
	}
	reply, err := awsCall{
		title: "AWS Secrets Manager", service: "secretsmanager", sdkID: "Secrets Manager",
		target: "secretsmanager.GetSecretValue", permission: "secretsmanager:GetSecretValue",
	}.send(ctx, a, request)
	if err != nil {
		return nil, err
	}
	var secret struct {
		SecretString *string
		SecretBinary []byte
	}
	if reply.decode(&secret) != nil || secret.SecretString == nil && secret.SecretBinary == nil {
		return nil, reply.unexpected()
	}
	if secret.SecretString != nil {
		return []byte(*secret.SecretString), nil
	}
	return secret.SecretBinary, nil
}

func readParameterStore(ctx context.Context, a address) ([]byte, error) {
	request := struct {
		Name           string
		WithDecryption bool
	}{a.name, true}
	// A name in a hierarchy starts with a slash, which is easily lost after the scheme's two.
	if strings.Index(a.name, "/") > 0 && !arn.IsARN(a.name) {
		request.Name = "/" + a.name
	}
	if a.options.Has("version") {
		request.Name += ":" + a.options.Get("version")
	}
	reply, err := awsCall{
		title: "AWS Parameter Store", service: "ssm", sdkID: "SSM",
		target: "AmazonSSM.GetParameter", permission: "ssm:GetParameter",
	}.send(ctx, a, request)
	if err != nil {
		return nil, err
	}
	var found struct{ Parameter struct{ Value *string } }
	if reply.decode(&found) != nil || found.Parameter.Value == nil {
		return nil, reply.unexpected()
	}
	return []byte(*found.Parameter.Value), nil
}

const awsLoginAdvice = "run `aws sso login`, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"

// send returns an answer only if the call succeeded.
func (c awsCall) send(ctx context.Context, a address, input any) (answer, error) {
	settings, err := awsSettings(ctx, a)
	if err != nil {
		return answer{}, err
	}
	endpoint, err := c.endpoint(ctx, settings, a)
	if err != nil {
		return answer{}, err
	}
	credentials, err := settings.Credentials.Retrieve(ctx)
	if err != nil {
		// The SDK's error quotes what a credential_process has printed.
		cause, _, _ := strings.Cut(err.Error(), " of process output")
		return answer{}, fmt.Errorf("cannot log in to AWS (%s); %s", cause, awsLoginAdvice)
	}
	body, err := json.Marshal(input)
	if err != nil {
		return answer{}, err
	}
	digest := sha256.Sum256(body)
	reply, err := ask(ctx, serverName(c.title, endpoint), func() (*http.Response, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(endpoint, "/")+"/", bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", "application/x-amz-json-1.1")
		request.Header.Set("X-Amz-Target", c.target)
		if err := v4.NewSigner().SignHTTP(ctx, credentials, request, hex.EncodeToString(digest[:]), c.service, settings.Region, time.Now()); err != nil {
			return nil, err
		}
		// The SDK's client honours AWS_CA_BUNDLE.
		return sts.NewFromConfig(settings).Options().HTTPClient.Do(request)
	})
	if err == nil && reply.status != http.StatusOK {
		err = c.explain(reply, settings.Region)
	}
	return reply, err
}

func (c awsCall) explain(reply answer, region string) error {
	var body struct {
		Type    string `json:"__type"`
		Message string
	}
	_ = reply.decode(&body) // a proxy's answer has only its status
	// The code may be written as NAMESPACE#CODE:URL.
	code, _, _ := strings.Cut(cmp.Or(reply.header.Get("X-Amzn-ErrorType"), body.Type), ":")
	code = code[strings.LastIndex(code, "#")+1:]
	message := cmp.Or(body.Message, code)
	switch {
	case slices.Contains([]string{"ResourceNotFoundException", "ParameterNotFound", "ParameterVersionNotFound"}, code):
		return fmt.Errorf("%w in %s; check the name, the version, the account and the region, which is %s", errNoSecret, c.title, region)
	case slices.Contains([]string{"UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException", "InvalidClientTokenId"}, code):
		return reply.loginRefused(message, awsLoginAdvice)
	case code == "AccessDeniedException" || reply.status == http.StatusForbidden:
		return reply.denied(message, c.permission+", and kms:Decrypt if the secret has a key of its own")
	}
	return reply.failure(message)
}

func awsSettings(ctx context.Context, a address) (aws.Config, error) {
	named, _ := arn.Parse(a.name) // a plain name has no region
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(cmp.Or(named.Region, a.options.Get("region"))), config.WithSharedConfigProfile(a.options.Get("profile")))
	if err != nil {
		return aws.Config{}, fmt.Errorf("cannot read the settings of AWS: %w", err)
	}
	if settings.Region == "" {
		return aws.Config{}, errors.New("no AWS region is set; set AWS_REGION, or add ?region=REGION to the address")
	}
	if a.options.Has("role") {
		settings.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), a.options.Get("role"))
	}
	return settings, nil
}

// endpoint follows the SDK's order: the address's own, then for the environment and the profile in turn the service's
// and the general one.
func (c awsCall) endpoint(ctx context.Context, settings aws.Config, a address) (string, error) {
	if a.options.Has("endpoint") {
		return a.options.Get("endpoint"), nil
	}
	if ignore, _, _ := config.GetIgnoreConfiguredEndpoints(ctx, settings.ConfigSources); !ignore {
		for _, source := range settings.ConfigSources {
			var own, general string
			switch source := source.(type) {
			case config.EnvConfig:
				own, _, _ = source.GetServiceBaseEndpoint(ctx, c.sdkID)
				general = source.BaseEndpoint
			case config.SharedConfig:
				own, _, _ = source.GetServiceBaseEndpoint(ctx, c.sdkID)
				general = source.BaseEndpoint
			}
			if endpoint := cmp.Or(own, general); endpoint != "" {
				return endpoint, nil
			}
		}
	}
	// Services name their hosts alike, and the resolver of STS knows each region's domain.
	useFIPS := sts.NewFromConfig(settings).Options().EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled
	resolved, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{Region: &settings.Region, UseFIPS: &useFIPS})
	if err != nil {
		return "", fmt.Errorf("the AWS region %q has no endpoint: %w", settings.Region, err)
	}
	return "https://" + c.service + strings.TrimPrefix(resolved.URI.Host, "sts"), nil
}
