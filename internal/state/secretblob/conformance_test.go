package secretblob

import (
	"context"
	"net/http"
	"os"
	"testing"

	"gocloud.dev/blob/driver"
	"gocloud.dev/blob/drivertest"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
)

var cluster teststore.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Run(m)) }

type harness struct{ namespace string }

func (h harness) MakeDriver(context.Context) (driver.Bucket, error) {
	return newBucket(cluster.Admin, h.namespace, Options{}), nil
}

// A missing namespace reads as empty on purpose: a preview comes before the first run makes it.
func (harness) MakeDriverForNonexistentBucket(context.Context) (driver.Bucket, error) {
	return nil, nil
}
func (harness) HTTPClient() *http.Client { return nil }
func (harness) Close()                   {}

func TestConformance(t *testing.T) {
	h := harness{cluster.Namespace(t)}
	drivertest.RunConformanceTests(t, func(context.Context, *testing.T) (drivertest.Harness, error) { return h, nil }, nil)
}
