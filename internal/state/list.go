package state

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// recordsFolder holds a folder of records for each deployment.
const recordsFolder = "kdeploy/"

// ReadOfEach returns, by deployment, the record of that name as it is stored. It needs no data key, and ignores options.Deployment.
func ReadOfEach(ctx context.Context, options Options, name string) (records map[string][]byte, location string, err error) {
	b, location, err := openBackend(ctx, options)
	if err != nil {
		return nil, "", fmt.Errorf("cannot open the state backend: %w", err)
	}
	blobs := &Blobs{b, location}
	defer func() { err = errors.Join(err, blobs.Close()) }()
	keys, err := blobs.List(ctx, recordsFolder)
	if err != nil {
		return nil, "", err
	}
	records = map[string][]byte{}
	for _, key := range keys {
		if deployment, rest, _ := strings.Cut(strings.TrimPrefix(key, recordsFolder), "/"); rest == name {
			data, found, err := blobs.Read(ctx, key)
			if err != nil {
				return nil, "", err
			}
			if found {
				records[deployment] = data
			}
		}
	}
	return records, location, nil
}
