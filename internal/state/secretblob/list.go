package secretblob

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gocloud.dev/blob/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// listMetadata lists Secrets without their data.
func (b *bucket) listMetadata(ctx context.Context, selector string) ([]metav1.PartialObjectMetadata, error) {
	result := b.rest.Get().Namespace(b.namespace).Resource("secrets").Param("labelSelector", selector).
		SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json").
		Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw() // its error is the one above
	var list metav1.PartialObjectMetadataList
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, fmt.Errorf("list the Secrets of namespace %q: %w", b.namespace, err)
	}
	return list.Items, nil
}

func (b *bucket) ListPaged(ctx context.Context, options *driver.ListOptions) (*driver.ListPage, error) {
	if err := before(options.BeforeList); err != nil {
		return nil, err
	}
	heads, err := b.listMetadata(ctx, partLabel+"="+partHead)
	if err != nil {
		return nil, err
	}
	objects := map[string]*driver.ListObject{}
	for _, head := range heads {
		key := head.Annotations[keyAnnotation]
		rest, ok := strings.CutPrefix(key, options.Prefix)
		if !ok {
			continue
		}
		// A damaged blob is listed too, so that it can be deleted.
		h, _ := parseHeader(head.ObjectMeta)
		object := &driver.ListObject{Key: key, ModTime: h.Modified, Size: h.Size}
		if folder, _, nested := strings.Cut(rest, options.Delimiter); nested && options.Delimiter != "" {
			object = &driver.ListObject{Key: options.Prefix + folder + options.Delimiter, IsDir: true}
		}
		if object.Key > string(options.PageToken) {
			objects[object.Key] = object
		}
	}

	page := &driver.ListPage{}
	keys := slices.Sorted(maps.Keys(objects))
	if options.PageSize > 0 && len(keys) > options.PageSize {
		keys = keys[:options.PageSize]
		page.NextPageToken = []byte(keys[len(keys)-1])
	}
	for _, key := range keys {
		page.Objects = append(page.Objects, objects[key])
	}
	return page, nil
}
