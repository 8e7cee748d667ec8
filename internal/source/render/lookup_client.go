package render

import (
	"encoding/json"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/internal/source/render/worker"
)

// lookupClient is the worker's side of lookup. It asks the parent, which has the credentials.
type lookupClient struct {
	ask     worker.Ask
	answers map[query][]byte
}

// lookup decodes anew for each call, because templates can edit what they get.
func (c *lookupClient) lookup(apiVersion, kind, namespace, name string) (found map[string]any, err error) {
	q := query{apiVersion, kind, namespace, name}
	if _, known := c.answers[q]; !known {
		question, err := json.Marshal(q)
		if err != nil {
			return nil, err
		}
		c.answers[q] = c.ask(question)
	}
	if err = utiljson.Unmarshal(c.answers[q], &found); len(found) == 0 {
		found = map[string]any{}
	}
	return found, err
}
