package project

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pulumi/pulumi/pkg/v3/resource/stack"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/encoding"

	"github.com/kdeploy/kdeploy/internal/limited"
)

func tooLarge(what string) error {
	return fmt.Errorf("its %s is %w of %d MiB; split the project", what, limited.ErrTooLarge, limited.Record>>20)
}

func damaged(err error) error {
	return fmt.Errorf("its checkpoint is damaged: %w; restore it from a backup", err)
}

// limitedWriter fails once it has no room left. Room is negative from then on.
type limitedWriter struct {
	to   io.Writer
	room limited.Size
}

func (w *limitedWriter) Write(data []byte) (int, error) {
	if w.room -= limited.Size(len(data)); w.room < 0 {
		return 0, tooLarge("checkpoint")
	}
	return w.to.Write(data)
}

// inflate returns a stored checkpoint's JSON. It counts the bytes before it keeps any.
func inflate(stored []byte) ([]byte, error) {
	counter := &limitedWriter{to: io.Discard, room: limited.Record}
	if err := decompress(counter, stored); counter.room < 0 {
		return nil, err
	} else if err != nil {
		return nil, damaged(err)
	}
	inflated := bytes.NewBuffer(make([]byte, 0, limited.Record-counter.room))
	err := decompress(inflated, stored)
	return inflated.Bytes(), err
}

func decompress(to io.Writer, stored []byte) (err error) {
	var from io.Reader = bytes.NewReader(stored)
	switch encoding.DetectCompression(stored) {
	case encoding.CompressionGzip:
		if from, err = gzip.NewReader(from); err != nil {
			return err
		}
	case encoding.CompressionZstd:
		decoder, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(limited.Record)))
		if err != nil {
			return err
		}
		defer decoder.Close()
		from = decoder
	}
	_, err = io.Copy(to, from)
	return err
}

// decode fails for whatever it does not understand, which must never pass for an empty stack.
func decode(data []byte) (none apitype.DeploymentV3, _ error) {
	var header struct {
		Version    int
		Checkpoint struct {
			Stack  string
			Latest *struct{}
		}
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return none, damaged(err)
	}
	// That is how Pulumi stores a stack that has been made, and never updated.
	if header.Version == 0 && header.Checkpoint.Stack != "" && header.Checkpoint.Latest == nil {
		return none, nil
	}
	if err := checkFormat(header.Version); err != nil {
		return none, err
	}
	checkpoint, _, _, err := stack.UnmarshalVersionedCheckpointToLatestCheckpoint(encoding.JSON, data)
	if _, isNewer := errors.AsType[*stack.ErrDeploymentUnsupportedFeatures](err); isNewer {
		return none, fmt.Errorf("%w; upgrade kdeploy", err)
	} else if err != nil {
		return none, damaged(err)
	}
	if checkpoint.Latest == nil {
		return none, nil
	}
	return *checkpoint.Latest, nil
}

func checkFormat(version int) error {
	switch {
	case version > apitype.DeploymentSchemaVersionLatest:
		return fmt.Errorf("its checkpoint has format %d, and this kdeploy reads up to %d; upgrade kdeploy", version, apitype.DeploymentSchemaVersionLatest)
	case version < 1:
		return damaged(errors.New("it names no format"))
	default:
		return nil
	}
}
