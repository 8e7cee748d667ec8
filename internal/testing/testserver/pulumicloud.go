package testserver

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
)

// PulumiCloud answers the stock Pulumi CLI as Pulumi Cloud does, as far as a preview, an update and a destroy need it.
// An access token is its user's name, which is also that user's default organization. A ciphertext is the plaintext.
type PulumiCloud struct {
	*Server

	mu     sync.Mutex
	stacks map[string]*cloudStack
	// config is what every ESC environment gives a program.
	config map[string]string
}

type cloudStack struct {
	checkpoint json.RawMessage
	// updates are those that have begun, the newest first.
	updates []cloudUpdate
	// environment is set where the service stores the stack's config.
	environment string
}

type cloudUpdate struct {
	Kind   string          `json:"kind"`
	Result string          `json:"result"`
	Config json.RawMessage `json:"config"`
}

// cloudRequest has the fields of all requests.
type cloudRequest struct {
	StackName               string
	Plaintext, Ciphertext   []byte
	Plaintexts, Ciphertexts [][]byte
	Config                  json.RawMessage
	Status                  string
}

type reply = map[string]any

// NewPulumiCloud starts one without stacks. Every ESC environment there gives a program the config.
func NewPulumiCloud(t testing.TB, config map[string]string) *PulumiCloud {
	c := &PulumiCloud{stacks: map[string]*cloudStack{}, config: config}
	c.Server = serve(t, Login{}, c)
	return c
}

// Stacks returns the sorted names, as ORGANIZATION/PROJECT/STACK.
func (c *PulumiCloud) Stacks() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.stacks))
}

// AddStackWithConfig adds an empty stack whose config is stored in the service.
func (c *PulumiCloud) AddStackWithConfig(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stacks[name] = &cloudStack{environment: "default/config"}
}

func (c *PulumiCloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		inflated, err := gzip.NewReader(body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		body = inflated
	}
	data, _ := io.ReadAll(body) // the client is gone if this fails
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.answer(r, data)
	if w.Header().Set("Content-Type", "application/json"); answer == nil {
		w.WriteHeader(http.StatusNotFound)
		answer = reply{"code": http.StatusNotFound, "message": "Not Found: " + r.URL.Path}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// answer returns nil for what does not exist.
func (c *PulumiCloud) answer(r *http.Request, data []byte) any {
	var request cloudRequest
	_ = json.Unmarshal(data, &request) // ESC sends YAML, and a GET nothing
	path, user := strings.Split(strings.TrimPrefix(r.URL.Path, "/api/"), "/"), strings.TrimPrefix(r.Header.Get("Authorization"), "token ")
	switch {
	case r.URL.Path == "/api/user":
		return reply{"githubLogin": user}
	case path[0] == "esc":
		values := reply{}
		for key, value := range c.config {
			values[key] = reply{"value": value}
		}
		return reply{"id": "session", "properties": reply{"pulumiConfig": reply{"value": values}}}
	case path[0] != "stacks" || len(path) < 3:
		return nil
	case len(path) == 3 && r.Method == http.MethodPost:
		c.stacks[strings.Join(append(path[1:], request.StackName), "/")] = &cloudStack{}
		return reply{}
	case len(path) == 3 || c.stacks[strings.Join(path[1:4], "/")] == nil:
		return nil
	}
	stack := c.stacks[strings.Join(path[1:4], "/")]
	if len(path) > 4 {
		return stack.answer(r.Method, path[4:], request, data)
	}
	described := reply{"orgName": path[1], "projectName": path[2], "stackName": path[3]}
	if stack.environment != "" {
		described["config"] = reply{"environment": stack.environment}
	}
	return described
}

func (s *cloudStack) answer(method string, path []string, request cloudRequest, data []byte) any {
	switch strings.Join(path, "/") {
	case "export":
		if s.checkpoint == nil {
			return reply{"version": 3, "deployment": reply{}}
		}
		return s.checkpoint
	case "encrypt", "batch-encrypt":
		return reply{"ciphertext": request.Plaintext, "ciphertexts": request.Plaintexts}
	case "decrypt", "batch-decrypt":
		plaintexts := reply{}
		for _, text := range request.Ciphertexts {
			plaintexts[base64.StdEncoding.EncodeToString(text)] = text
		}
		return reply{"plaintext": request.Ciphertext, "plaintexts": plaintexts}
	case "updates":
		return reply{"updates": s.updates}
	case "updates/latest":
		if len(s.updates) == 0 {
			return nil
		}
		return reply{"info": s.updates[0]}
	case "preview":
		return reply{"updateID": "preview"}
	case "update", "destroy":
		s.updates = slices.Insert(s.updates, 0, cloudUpdate{path[0], "in-progress", request.Config})
		return reply{"updateID": "change"}
	}
	switch isChange := len(path) == 3 && path[1] == "change"; {
	case isChange && path[2] == "checkpoint":
		s.checkpoint = data
	case isChange && path[2] == "complete":
		s.updates[0].Result = request.Status
	case len(path) == 2 && method == http.MethodGet:
		return reply{"status": "succeeded"}
	case len(path) == 1:
		return nil
	}
	return reply{"version": len(s.updates), "token": "lease"}
}
