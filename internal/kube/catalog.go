package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kdeploy/kdeploy/internal/fault"
)

// Catalog is a snapshot of API discovery: the kinds that the cluster served at one moment.
type Catalog struct {
	kinds map[schema.GroupKind]Kind
	// failedGroups holds the API groups whose discovery failed, as when an aggregated API server is down.
	failedGroups map[string]bool
	read         time.Time
}

// Age is the time since the catalog was read.
func (c *Catalog) Age() time.Duration { return time.Since(c.read) }

// Kind describes the API resource of a kind.
type Kind struct {
	Plural     string
	Namespaced bool
	// Listable is set if the resource supports both list and patch.
	Listable bool
	// HasStatus is set if some version has the status subresource.
	HasStatus bool
	// Versions starts with the one that the server prefers.
	Versions []string
}

// Kind looks a kind up at any version.
func (c *Catalog) Kind(kind schema.GroupKind) (Kind, bool) {
	found, ok := c.kinds[kind]
	return found, ok
}

// Kinds returns every kind. Callers must not change the map.
func (c *Catalog) Kinds() map[schema.GroupKind]Kind { return c.kinds }

// Serves reports whether the kind is served at that version.
func (c *Catalog) Serves(kind schema.GroupVersionKind) bool {
	return slices.Contains(c.kinds[kind.GroupKind()].Versions, kind.Version)
}

// IsNotServed reports whether discovery answered for the kind's group, and lacks the kind. See also CheckKindRemoved.
func (c *Catalog) IsNotServed(kind schema.GroupKind) bool {
	_, served := c.kinds[kind]
	return !served && !c.failedGroups[kind.Group]
}

// APIVersions lists group/version and group/version/Kind, as Helm's capabilities do.
func (c *Catalog) APIVersions() []string {
	var all []string
	for groupKind, kind := range c.kinds {
		for _, version := range kind.Versions {
			groupVersion := groupKind.WithVersion(version).GroupVersion().String()
			all = append(all, groupVersion, groupVersion+"/"+groupKind.Kind)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Catalog returns the latest catalog, without a request.
func (c *Client) Catalog() *Catalog { return c.catalog.Load() }

// Refresh reads the catalog again. Concurrent callers share one request.
func (c *Client) Refresh(ctx context.Context) (*Catalog, error) {
	result := c.refreshes.DoChan("", func() (any, error) {
		return nil, fault.CatchPanic(func() error {
			catalog, err := discover(c.Typed.Discovery())
			if err == nil {
				c.catalog.Store(catalog)
			}
			return err
		})
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case outcome := <-result:
		if outcome.Err != nil {
			return nil, fmt.Errorf("list the APIs of the cluster at %s: %w", c.Host, outcome.Err)
		}
		return c.Catalog(), nil
	}
}

func discover(client discovery.DiscoveryInterface) (*Catalog, error) {
	groups, lists, err := discovery.ServerGroupsAndResources(client)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, err
	}
	catalog := &Catalog{kinds: map[schema.GroupKind]Kind{}, failedGroups: map[string]bool{}, read: time.Now()}
	for groupVersion := range failed {
		catalog.failedGroups[groupVersion.Group] = true
	}
	// The resource lists are unordered, but each group lists its versions with the preferred one first.
	rank := map[string]int{}
	for _, group := range groups {
		for i, version := range group.Versions {
			rank[version.GroupVersion] = i
		}
	}
	slices.SortFunc(lists, func(a, b *metav1.APIResourceList) int { return rank[a.GroupVersion] - rank[b.GroupVersion] })
	for _, list := range lists {
		groupVersion, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, resource := range list.APIResources {
			if strings.Contains(resource.Name, "/") {
				continue
			}
			groupKind := groupVersion.WithKind(resource.Kind).GroupKind()
			catalog.kinds[groupKind] = Kind{
				Plural:     resource.Name,
				Namespaced: resource.Namespaced,
				Listable:   slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "patch"),
				HasStatus:  catalog.kinds[groupKind].HasStatus || hasResource(list, resource.Name+"/status"),
				Versions:   append(catalog.kinds[groupKind].Versions, groupVersion.Version),
			}
		}
	}
	return catalog, nil
}

func hasResource(list *metav1.APIResourceList, name string) bool {
	return slices.ContainsFunc(list.APIResources, func(resource metav1.APIResource) bool { return resource.Name == name })
}

// locate finds a kind's resource, at the preferred version if none is given.
// It refreshes the catalog once for a kind that it does not know.
func (c *Client) locate(ctx context.Context, kind schema.GroupVersionKind) (schema.GroupVersionResource, Kind, error) {
	catalog := c.Catalog()
	for refreshed := false; ; refreshed = true {
		found, ok := catalog.Kind(kind.GroupKind())
		if ok && kind.Version == "" {
			kind.Version = found.Versions[0]
		}
		if catalog.Serves(kind) {
			return kind.GroupVersion().WithResource(found.Plural), found, nil
		}
		if refreshed {
			return schema.GroupVersionResource{}, Kind{}, UnknownKindError{kind}
		}
		var err error
		if catalog, err = c.Refresh(ctx); err != nil {
			return schema.GroupVersionResource{}, Kind{}, err
		}
	}
}
