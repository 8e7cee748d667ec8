package render

import (
	"io"
	"log"
	"os"
	"sync"
)

// Helm and kustomize keep state and write warnings through globals, with no
// option to do otherwise. These two variables exist to contain that.
var (
	// kustomizeLock guards kustomize's process-wide OpenAPI schema.
	kustomizeLock sync.Mutex
	logMute       struct {
		sync.Mutex
		holders int
		output  io.Writer
	}
)

// muteLog silences the standard logger until the returned function is called.
// Helm's warnings quote values, which may be secrets.
func muteLog() (restore func()) {
	logMute.Lock()
	defer logMute.Unlock()
	if logMute.holders++; logMute.holders == 1 {
		logMute.output = log.Writer()
		log.SetOutput(io.Discard)
	}
	return func() {
		logMute.Lock()
		defer logMute.Unlock()
		if logMute.holders--; logMute.holders == 0 {
			log.SetOutput(logMute.output)
		}
	}
}

// stderrMute hides the notices that kustomize prints for deprecated fields.
// It is on only from reading such a kustomization to reading the next file.
type stderrMute struct{ saved *os.File }

func (m *stderrMute) set(muted bool) {
	switch {
	case muted && m.saved == nil:
		m.saved, os.Stderr = os.Stderr, nil // writing to a nil file fails quietly
	case !muted && m.saved != nil:
		os.Stderr, m.saved = m.saved, nil
	}
}
