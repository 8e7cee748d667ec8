package secretblob

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// slot is what the writer knows of a key, which lets it store a small blob with one request. Its lock is held
// for the length of a write.
type slot struct {
	sync.Mutex
	exists bool
	chunks []string // every chunk of this key that may exist, named by the head or not
}

// lockSlot returns a key's slot, locked. The first call for an owner sweeps up after its earlier writers.
func (b *bucket) lockSlot(ctx context.Context, key string) (*slot, error) {
	b.mu.Lock()
	if owner := b.options.Owner(key); !b.swept[owner] {
		if err := b.sweep(ctx, owner); err != nil {
			b.mu.Unlock()
			return nil, err
		}
		b.swept[owner] = true
	}
	name := headName(key)
	if b.slots[name] == nil {
		b.slots[name] = &slot{}
	}
	s := b.slots[name]
	b.mu.Unlock()
	s.Lock()
	return s, nil
}

// sweep fills the slots of an owner, and removes its chunks that no head names.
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
		s := &slot{exists: true, chunks: chunks[secret.Name]}
		b.slots[secret.Name] = s
		delete(chunks, secret.Name)
		// A head that this version cannot read keeps all its chunks.
		if h, err := parseHeader(secret.ObjectMeta); err == nil {
			b.dropChunks(ctx, s, h.Chunks)
		}
	}
	for _, headless := range chunks {
		b.dropChunks(ctx, &slot{chunks: headless}, nil)
	}
	return nil
}

// dropChunks removes a slot's chunks except those to keep. A failure loses nothing, and a later write or sweep
// tries again, so it is not reported.
func (b *bucket) dropChunks(ctx context.Context, s *slot, keep []string) {
	s.chunks = slices.DeleteFunc(s.chunks, func(name string) bool {
		if slices.Contains(keep, name) {
			return false
		}
		err := b.deleteSecret(ctx, name)
		return err == nil || isMissing(err)
	})
}

func (b *bucket) deleteSecret(ctx context.Context, name string) error {
	if err := b.options.Fence(); err != nil {
		return err
	}
	return b.secrets.Delete(ctx, name, metav1.DeleteOptions{})
}
