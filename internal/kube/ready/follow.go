package ready

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/retry"
)

// sighting is news of a target. With no field but target it says that the watch works again.
type sighting struct {
	target *target
	// live is the last state of an object that is gone, or nil if nobody saw that.
	live *unstructured.Unstructured
	gone bool
	err  error
	// refused marks an err that trying again will not mend.
	refused bool
}

type scope struct {
	kind      schema.GroupVersionKind
	namespace string
}

// follower is the one watch on a resource in a namespace. An informer would
// start with a list, and so miss a Job that has already come and gone.
type follower struct {
	scope
	client *kube.Client
	// targets, by name, are only passed on: their fields belong to the waiter.
	targets map[string]*target
	out     chan<- sighting
	// version is where the watch resumes. While it is empty the objects must be read afresh.
	version string
	worked  bool
}

func followers(client *kube.Client, targets []*target, out chan<- sighting) map[scope]*follower {
	all := map[scope]*follower{}
	for _, t := range targets {
		key, version := scope{t.live.GroupVersionKind(), t.id.Namespace}, t.live.GetResourceVersion()
		f := all[key]
		if f == nil {
			f = &follower{scope: key, client: client, targets: map[string]*target{}, out: out, version: version}
			all[key] = f
		}
		f.targets[t.id.Name] = t
		if order, err := resourceversion.CompareResourceVersion(version, f.version); err != nil {
			f.version = ""
		} else if order < 0 {
			f.version = version
		}
	}
	return all
}

// newer gives versions that cannot be ordered, as an aggregated API may have, the benefit of the doubt.
func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0
}

// run restarts the watch whenever it ends, until ctx does.
func (f *follower) run(ctx context.Context) {
	_ = retry.Do(ctx, retry.Every(500*time.Millisecond), func(int) (again bool, _ error) {
		resumed := f.version != ""
		err := f.follow(ctx)
		if resumed && cannotResume(err) && ctx.Err() == nil {
			f.version = ""
			err = f.follow(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return false, nil
		case cannotResume(err):
			f.version = ""
		case err != nil:
			// A server that has just restarted refuses everyone until it has read its roles.
			refused := !f.worked && (apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err))
			f.tellAll(ctx, sighting{err: err, refused: refused})
		}
		return true, nil
	})
}

// cannotResume reports whether the server cannot watch from the resourceVersion, so the objects must be read again.
func cannotResume(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.IsTimeout(err) || apierrors.IsMethodNotSupported(err)
}

// follow passes on events until the watch ends.
func (f *follower) follow(ctx context.Context) error {
	resource, err := f.client.Resource(ctx, f.kind, f.namespace)
	if err != nil {
		return err
	}
	if f.version == "" {
		if err := f.reread(ctx, resource); err != nil {
			return err
		}
	}
	events, err := resource.Watch(ctx, metav1.ListOptions{ResourceVersion: f.version, AllowWatchBookmarks: true, FieldSelector: f.selector()})
	if err != nil {
		return err
	}
	defer events.Stop()
	f.worked = true
	f.tellAll(ctx, sighting{})

	for event := range events.ResultChan() {
		live, isObject := event.Object.(*unstructured.Unstructured)
		if event.Type == watch.Error || !isObject {
			return apierrors.FromObject(event.Object)
		}
		f.version = live.GetResourceVersion()
		if t := f.targets[live.GetName()]; t != nil {
			f.tell(ctx, sighting{target: t, live: live, gone: event.Type == watch.Deleted})
		}
	}
	return nil
}

// reread gets the targets one by one, because a list of their neighbours can be huge.
func (f *follower) reread(ctx context.Context, resource dynamic.ResourceInterface) error {
	now, err := resource.List(ctx, metav1.ListOptions{Limit: 1, FieldSelector: f.selector()})
	if err != nil {
		return err
	}
	for name, t := range f.targets {
		live, err := resource.Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			f.tell(ctx, sighting{target: t, gone: true})
		case err != nil:
			return err
		default:
			f.tell(ctx, sighting{target: t, live: live})
		}
	}
	f.version = now.GetResourceVersion()
	return nil
}

// selector spares the watch of a single object the traffic of its neighbours.
func (f *follower) selector() string {
	if len(f.targets) == 1 {
		for name := range f.targets {
			return fields.OneTermEqualSelector("metadata.name", name).String()
		}
	}
	return ""
}

func (f *follower) tell(ctx context.Context, s sighting) {
	select {
	case f.out <- s:
	case <-ctx.Done():
	}
}

func (f *follower) tellAll(ctx context.Context, s sighting) {
	for _, s.target = range f.targets {
		f.tell(ctx, s)
	}
}
