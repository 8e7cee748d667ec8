package history

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// A record for each object would take thousands of requests. So the contents that a run adds go into one pack,
// and the contents of a pack that is mostly unused move there too.

const packPrefix = folder + "pack-"

type pack struct {
	Version  int                        `json:"version"`
	Contents map[string]json.RawMessage `json:"contents"`
}

type location struct {
	Pack string `json:"pack"`
	Size int    `json:"size"`
	// UsedBy are the numbers of revisions.
	UsedBy []int `json:"usedBy"`
}

func (l *Log) content(ctx context.Context, digest string) (json.RawMessage, error) {
	where := l.index.Contents[digest]
	if where == nil {
		return nil, fmt.Errorf("the history lacks the content %s; restore the state from a backup", digest)
	}
	p, cached := l.packs[where.Pack]
	if !cached {
		if found, err := l.read(ctx, packPrefix+where.Pack, &p, &p.Version); err != nil {
			return nil, err
		} else if !found {
			return nil, fmt.Errorf("the record %s is missing; if another run was under way, try again, and otherwise restore the state from a backup", packPrefix+where.Pack)
		}
		l.packs[where.Pack] = p
	}
	return p.Contents[digest], nil
}

func (l *Log) decode(ctx context.Context, digest string, target any) error {
	data, err := l.content(ctx, digest)
	if err != nil {
		return err
	}
	return kjson.Unmarshal(data, target)
}

// store makes contents all that a revision uses, and drops what no revision uses any more.
func (l *Log) store(ctx context.Context, revisions []*Revision, revision int, contents map[string]func() any) error {
	next := index{Version: formatVersion, Revisions: revisions, Contents: map[string]*location{}, Packs: map[string]int{}}
	inUse := map[string]int{} // bytes, by pack
	for digest, where := range l.index.Contents {
		usedBy := slices.DeleteFunc(slices.Clone(where.UsedBy), func(number int) bool {
			return number == revision || !slices.ContainsFunc(next.Revisions, func(r *Revision) bool { return r.Number == number })
		})
		if _, used := contents[digest]; used {
			usedBy = append(usedBy, revision)
		}
		if len(usedBy) > 0 {
			next.Contents[digest] = &location{where.Pack, where.Size, usedBy}
			inUse[where.Pack] += where.Size
		}
	}

	fresh := pack{formatVersion, map[string]json.RawMessage{}}
	for digest, where := range next.Contents {
		if size := l.index.Packs[where.Pack]; 2*inUse[where.Pack] >= size {
			next.Packs[where.Pack] = size
		} else if data, err := l.content(ctx, digest); err != nil {
			return err
		} else {
			fresh.Contents[digest] = data
		}
	}
	for digest, content := range contents {
		if next.Contents[digest] != nil {
			continue
		}
		data, err := json.Marshal(content())
		if err != nil {
			return err
		}
		fresh.Contents[digest], next.Contents[digest] = data, &location{Size: len(data), UsedBy: []int{revision}}
	}
	if err := l.writePack(ctx, fresh, &next); err != nil {
		return err
	}
	if err := l.write(ctx, indexName, next); err != nil {
		return err
	}
	dropped := slices.ContainsFunc(slices.Collect(maps.Keys(l.index.Packs)), func(name string) bool { return next.Packs[name] == 0 })
	if l.index = next; !dropped {
		return nil
	}
	return l.sweep(ctx)
}

func (l *Log) writePack(ctx context.Context, p pack, next *index) error {
	if len(p.Contents) == 0 {
		return nil
	}
	name := l.records.Digest([]byte(strings.Join(slices.Sorted(maps.Keys(p.Contents)), "")))
	for digest, data := range p.Contents {
		next.Contents[digest].Pack = name
		next.Packs[name] += len(data)
	}
	l.packs[name] = p
	return l.write(ctx, packPrefix+name, p)
}

// sweep lists the packs, so that it also finds those of a run that was killed.
func (l *Log) sweep(ctx context.Context) error {
	records, err := l.records.List(ctx, folder)
	if err != nil {
		return err
	}
	for _, record := range records {
		if name, isPack := strings.CutPrefix(record, packPrefix); isPack && l.index.Packs[name] == 0 {
			if err := l.records.Remove(ctx, record); err != nil {
				return err
			}
		}
	}
	return nil
}
