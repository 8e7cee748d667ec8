package ready

import (
	"context"
	"errors"
	"fmt"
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

// watchEvent reports a change to a target, or a failure of its watch. If only target is set, the watch works again.
type watchEvent struct {
	target *target
	// live is the object's new state. With gone it is the last state, or nil if the watch missed the deletion.
	live *unstructured.Unstructured
	gone bool
	err  error
	// fatal is set if err has ended the watch for good.
	fatal bool
}

type scope struct {
	kind      schema.GroupVersionKind
	namespace string
}

// watcher watches the targets of one kind in one namespace. An informer would
// start with a list, and so miss a Job that has already come and gone.
type watcher struct {
	scope
	client *kube.Client
	// targets is keyed by name. Only the waiter's goroutine may use a target's fields.
	targets map[string]*target
	out     chan<- watchEvent
	// version is the resourceVersion to resume from. If it is empty, the objects are read again first.
	version string
	// started is set once the server has accepted a watch.
	started bool
	// errAtDeadline is what the server answered last, if the deadline ended the retries of a request.
	errAtDeadline error
}

func newWatchers(client *kube.Client, targets []*target, out chan<- watchEvent) map[scope]*watcher {
	all := map[scope]*watcher{}
	for _, t := range targets {
		key, version := scope{t.live.GroupVersionKind(), t.id.Namespace}, t.live.GetResourceVersion()
		w := all[key]
		if w == nil {
			w = &watcher{scope: key, client: client, targets: map[string]*target{}, out: out, version: version}
			all[key] = w
		}
		w.targets[t.id.Name] = t
		if order, err := resourceversion.CompareResourceVersion(version, w.version); err != nil {
			w.version = ""
		} else if order < 0 {
			w.version = version
		}
	}
	return all
}

// newer compares resourceVersions. One that cannot be ordered, as from an aggregated API, counts as newer.
func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0
}

// run restarts the watch whenever it ends, until ctx does. It returns an error that a retry will not fix.
func (w *watcher) run(ctx context.Context) error {
	var fatal error
	_ = retry.Do(ctx, retry.Every(500*time.Millisecond), func(int) (again bool, _ error) {
		resumed := w.version != ""
		err := w.watch(ctx)
		if resumed && cannotResume(err) && ctx.Err() == nil {
			w.version = ""
			err = w.watch(ctx)
		}
		// A refusal counts only at first: a server that has just restarted denies every request until it has loaded its roles.
		switch {
		case ctx.Err() != nil:
			if !errors.Is(err, ctx.Err()) {
				w.errAtDeadline = err
			}
			return false, nil
		case cannotResume(err):
			if w.version = ""; apierrors.IsTimeout(err) {
				w.sendToAll(ctx, watchEvent{err: err})
			}
		case !w.started && apierrors.IsForbidden(err):
			fatal = fmt.Errorf("%w; grant get, list and watch on it", err)
		case !w.started && apierrors.IsUnauthorized(err):
			fatal = err
		case err != nil:
			w.sendToAll(ctx, watchEvent{err: err})
		}
		return fatal == nil, nil
	})
	return fatal
}

// cannotResume reports whether the server cannot watch from the resourceVersion, so the objects must be read again.
func cannotResume(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.IsTimeout(err) || apierrors.IsMethodNotSupported(err)
}

// watch forwards events until the watch ends.
func (w *watcher) watch(ctx context.Context) error {
	resource, err := w.client.Resource(ctx, w.kind, w.namespace)
	if err != nil {
		return err
	}
	if w.version == "" {
		if err := w.reread(ctx, resource); err != nil {
			return err
		}
	}
	events, err := resource.Watch(ctx, metav1.ListOptions{ResourceVersion: w.version, AllowWatchBookmarks: true, FieldSelector: w.selector()})
	if err != nil {
		return err
	}
	defer events.Stop()
	w.started = true
	w.sendToAll(ctx, watchEvent{})

	for event := range events.ResultChan() {
		live, isObject := event.Object.(*unstructured.Unstructured)
		if ctx.Err() != nil {
			break // client-go may report the end of ctx as the server's error
		}
		if event.Type == watch.Error || !isObject {
			return apierrors.FromObject(event.Object)
		}
		w.version = live.GetResourceVersion()
		if t := w.targets[live.GetName()]; t != nil {
			w.send(ctx, watchEvent{target: t, live: live, gone: event.Type == watch.Deleted})
		}
	}
	return nil
}

// reread gets the targets one by one, because a list of the whole namespace can be huge.
// The list of one item only provides a resourceVersion to watch from.
func (w *watcher) reread(ctx context.Context, resource dynamic.ResourceInterface) error {
	now, err := resource.List(ctx, metav1.ListOptions{Limit: 1, FieldSelector: w.selector()})
	if err != nil {
		return err
	}
	for name, t := range w.targets {
		live, err := resource.Get(ctx, name, metav1.GetOptions{})
		switch {
		case kube.IsObjectNotFound(err):
			w.send(ctx, watchEvent{target: t, gone: true})
		case err != nil:
			return err
		default:
			w.send(ctx, watchEvent{target: t, live: live})
		}
	}
	w.version = now.GetResourceVersion()
	return nil
}

// selector narrows the watch to the target's name if there is only one target.
func (w *watcher) selector() string {
	if len(w.targets) == 1 {
		for name := range w.targets {
			return fields.OneTermEqualSelector("metadata.name", name).String()
		}
	}
	return ""
}

func (w *watcher) send(ctx context.Context, event watchEvent) {
	select {
	case w.out <- event:
	case <-ctx.Done():
	}
}

func (w *watcher) sendToAll(ctx context.Context, event watchEvent) {
	for _, event.target = range w.targets {
		w.send(ctx, event)
	}
}
