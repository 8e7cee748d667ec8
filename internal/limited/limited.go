// Package limited reads files, streams and compressed data up to a stated size.
package limited

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Size is a limit in bytes.
type Size int64

const (
	// Settings is for what people write by hand, and for keys and certificates.
	Settings Size = 8 << 20
	// Input is for a manifest, a download, and the files that kdeploy writes for the user.
	Input Size = 256 << 20
	// Record is for one key of a state or of a Pulumi backend, both as it is stored and decompressed.
	Record Size = 512 << 20
)

// ErrTooLarge is what every error about a limit is.
var ErrTooLarge = errors.New("larger than the limit")

// Check fails for a size beyond the limit. Whatever writes a file that is read with a limit calls it first.
func (limit Size) Check(size int64) error {
	if size > int64(limit) {
		return fmt.Errorf("%w of %d MiB", ErrTooLarge, limit>>20)
	}
	return nil
}

// CheckFiles is for files that a library reads. It leaves every other problem for that library to report.
func (limit Size) CheckFiles(paths ...string) error {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			if err := limit.Check(info.Size()); err != nil {
				return &fs.PathError{Op: "read", Path: path, Err: err}
			}
		}
	}
	return nil
}

// Read returns all of a stream. Announced is the size that its source states, or negative if that is unknown.
// A stream that announces too much is not read at all.
func (limit Size) Read(from io.Reader, announced int64) ([]byte, error) {
	if err := limit.Check(announced); err != nil {
		return nil, err
	}
	from = io.LimitReader(from, int64(limit)+1)
	var data []byte
	var err error
	if announced > 0 {
		buffer := bytes.NewBuffer(make([]byte, 0, announced+bytes.MinRead))
		_, err = buffer.ReadFrom(from)
		data = buffer.Bytes()
	} else {
		data, err = io.ReadAll(from)
	}
	if err == nil {
		err = limit.Check(int64(len(data)))
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

// ReadFile returns a file's content. The limit also holds for a pipe or a device, which has no size.
func (limit Size) ReadFile(path string) ([]byte, error) { return limit.ReadOpened(os.Open(path)) }

// ReadOpened is ReadFile for the results of a function that opens a file. It closes the file.
func (limit Size) ReadOpened(file *os.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data, err := limit.Read(file, info.Size())
	if errors.Is(err, ErrTooLarge) {
		err = &fs.PathError{Op: "read", Path: file.Name(), Err: err}
	}
	return data, err
}

// Gunzip decompresses twice: the first pass only counts, because the size that gzip states can be false.
func (limit Size) Gunzip(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(io.Discard, io.LimitReader(reader, int64(limit)+1))
	if err == nil {
		err = reader.Reset(bytes.NewReader(compressed))
	}
	if err != nil {
		return nil, err
	}
	return limit.Read(reader, size)
}
