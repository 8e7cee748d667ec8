package secretblob

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/kube"
)

// keyState caches which Secrets of a key exist, so that a small blob is stored with one request. Its lock is held
// for the length of a write.
type keyState struct {
	sync.Mutex
	version string   // the head's resourceVersion, or empty if there is no head
	chunks  []string // every chunk of this key that may exist, whether or not the head refers to it
}

// lockKey returns a key's state, locked. The first call for an owner removes the chunks that earlier writers left.
func (b *bucket) lockKey(ctx context.Context, key string) (*keyState, error) {
	b.mu.Lock()
	if owner := b.options.Owner(key); !b.swept[owner] {
		if err := b.sweep(ctx, owner); err != nil {
			b.mu.Unlock()
			return nil, err
		}
		b.swept[owner] = true
	}
	name := headName(key)
	if b.keys[name] == nil {
		b.keys[name] = &keyState{}
	}
	s := b.keys[name]
	b.mu.Unlock()
	s.Lock()
	return s, nil
}

// sweep loads the state of an owner's keys, and removes its chunks that no head refers to.
func (b *bucket) sweep(ctx context.Context, owner string) error {
	secrets, err := b.listMetadata(ctx, OwnerLabel+"="+owner)
	if err != nil {
		return err
	}
	chunks := map[string][]string{} // by head name
	for _, secret := range secrets {
		if secret.Labels[partLabel] == partChunk {
			head := headName(secret.Annotations[keyAnnotation])
			chunks[head] = append(chunks[head], secret.Name)
		}
	}
	for _, secret := range secrets {
		if secret.Labels[partLabel] != partHead {
			continue
		}
		s := &keyState{version: secret.ResourceVersion, chunks: chunks[secret.Name]}
		b.keys[secret.Name] = s
		delete(chunks, secret.Name)
		// A head that this version cannot read keeps all its chunks.
		if h, err := parseHeader(secret.ObjectMeta); err == nil {
			b.dropChunks(ctx, s, h.Chunks)
		}
	}
	for _, orphans := range chunks {
		b.dropChunks(ctx, &keyState{chunks: orphans}, nil)
	}
	return nil
}

// dropChunks removes a key's chunks except those to keep. A failure loses nothing, and a later write or sweep
// tries again, so it is not reported.
func (b *bucket) dropChunks(ctx context.Context, s *keyState, keep []string) {
	s.chunks = slices.DeleteFunc(s.chunks, func(name string) bool {
		if slices.Contains(keep, name) {
			return false
		}
		err := b.deleteSecret(ctx, name)
		return err == nil || kube.IsObjectNotFound(err)
	})
}

func (b *bucket) deleteSecret(ctx context.Context, name string) error {
	if err := b.options.Fence(); err != nil {
		return err
	}
	return b.secrets.Delete(ctx, name, metav1.DeleteOptions{})
}
