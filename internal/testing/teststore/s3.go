package teststore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

const (
	s3Bucket    = "kdeploy-state"
	s3Region    = "us-east-1"
	s3AccessKey = "test-access-key"
	s3SecretKey = "test-secret-key"
)

// AWSEnv returns NAME=value pairs that give the AWS SDK test credentials, and keep it from the user's own and
// from the instance metadata service.
func AWSEnv() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + s3AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + s3SecretKey,
		"AWS_SESSION_TOKEN=",
		"AWS_PROFILE=",
		"AWS_REGION=" + s3Region,
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// StartS3 runs SeaweedFS until the test ends. It returns the URL of an empty prefix in a bucket, and the
// NAME=value pairs that a client needs. It skips the test where weed is not installed.
func StartS3(t testing.TB) (backendURL string, env []string) {
	t.Helper()
	weed, err := localcluster.Tool("weed")
	if err != nil {
		t.Skipf("no S3 server: %v", err)
	}
	box := newSandbox(t, nil)
	identities := filepath.Join(box.dir, "s3.json")
	check(t, os.WriteFile(identities, fmt.Appendf(nil,
		`{"identities": [{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`,
		s3AccessKey, s3SecretKey), 0o600))

	program := []string{
		weed, "server", "-dir=" + box.dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64",
		"-volume.max=32", "-volume.minFreeSpace=0",
		"-filer", "-filer.localSocket=" + filepath.Join(box.dir, "filer.sock"),
		"-s3", "-s3.localSocket=" + filepath.Join(box.dir, "s3.sock"), "-s3.config=" + identities, "-s3.port.iceberg=0",
	}
	ports := freePorts(t, 8)
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		program = append(program, "-"+service+".port="+ports[2*i], "-"+service+".port.grpc="+ports[2*i+1])
	}
	address := "127.0.0.1:" + ports[0]
	box.serve(t, "KILL", func() error { return prepareBucket(t.Context(), address) }, program...)
	return fmt.Sprintf("s3://%s/ci?endpoint=%s&disableSSL=true&s3ForcePathStyle=true", s3Bucket, address), AWSEnv()
}

// prepareBucket succeeds once the bucket takes writes, which is some time after it can be made.
func prepareBucket(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	client := s3.New(s3.Options{
		BaseEndpoint: new("http://" + address),
		UsePathStyle: true,
		Region:       s3Region,
		Credentials:  credentials.NewStaticCredentialsProvider(s3AccessKey, s3SecretKey, ""),
		Retryer:      aws.NopRetryer{},
	})
	_, createErr := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(s3Bucket)})
	probe := &s3.PutObjectInput{Bucket: new(s3Bucket), Key: new("ready"), Body: strings.NewReader("yes")}
	if _, err := client.PutObject(ctx, probe); err != nil {
		return errors.Join(createErr, err)
	}
	return nil
}
