package limited

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

const limit Size = 4 << 20

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileOf(t *testing.T, size int64) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, size)))
	return path
}

func gzipOf(t *testing.T, size Size) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(make([]byte, size))
	must(t, errors.Join(err, writer.Close()))
	return compressed.Bytes()
}

func TestWhatHasTheSizeOfTheLimitIsRead(t *testing.T) {
	for name, read := range map[string]func() ([]byte, error){
		"a file":   func() ([]byte, error) { return limit.ReadFile(fileOf(t, int64(limit))) },
		"a stream": func() ([]byte, error) { return limit.Read(bytes.NewReader(make([]byte, limit)), -1) },
		"gzip":     func() ([]byte, error) { return limit.Gunzip(gzipOf(t, limit)) },
	} {
		if data, err := read(); err != nil || len(data) != int(limit) {
			t.Errorf("%s: got %d bytes, %v", name, len(data), err)
		}
	}
}

func TestWhatIsLargerIsRefusedBeforeTheMemoryIsSpent(t *testing.T) {
	file, large := fileOf(t, 3<<30), gzipOf(t, limit+1)
	// The size that gzip states at its end is only that of the last part.
	understated := append(gzipOf(t, limit), gzipOf(t, 1)...)
	for name, read := range map[string]func() ([]byte, error){
		"a file":                  func() ([]byte, error) { return limit.ReadFile(file) },
		"a library's file":        func() ([]byte, error) { return nil, limit.CheckFiles("missing", file) },
		"an announced stream":     func() ([]byte, error) { return limit.Read(strings.NewReader(""), int64(limit)+1) },
		"gzip":                    func() ([]byte, error) { return limit.Gunzip(large) },
		"gzip that states little": func() ([]byte, error) { return limit.Gunzip(understated) },
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := read()
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrTooLarge) || spent > 1<<20 {
			t.Errorf("%s: got %v after %d bytes", name, err, spent)
		}
	}
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := limit.ReadFile("/dev/zero"); err == nil || err.Error() != "read /dev/zero: larger than the limit of 4 MiB" {
		t.Errorf("got %v", err)
	}
}

func TestWhatBreaksOffIsAnError(t *testing.T) {
	compressed := gzipOf(t, limit)
	_, gzipErr := limit.Gunzip(compressed[:len(compressed)/2])
	_, streamErr := limit.Read(iotest.ErrReader(io.ErrUnexpectedEOF), 10)
	if !errors.Is(gzipErr, io.ErrUnexpectedEOF) || !errors.Is(streamErr, io.ErrUnexpectedEOF) {
		t.Errorf("got %v and %v", gzipErr, streamErr)
	}
}
