package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// watchCRDWrites follows the CRDs' metadata until stop, which returns when one was last written.
func watchCRDWrites(ctx context.Context, config *rest.Config) (stop func() time.Time, err error) {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	watcher, err := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	result := make(chan time.Time)
	go func() {
		var last time.Time
		for event := range watcher.ResultChan() {
			if event.Type == watch.Modified {
				last = time.Now()
			}
		}
		result <- last
	}()
	return sync.OnceValue(func() time.Time {
		watcher.Stop()
		return <-result
	}), nil
}

// lastEstablished waits for all CRDs and returns when the last one was established. That is the server's own
// timestamp, in whole seconds, so the time it takes to look is charged to no tool.
func lastEstablished(ctx context.Context, config *rest.Config, want int) (time.Time, error) {
	config.ContentType = runtime.ContentTypeProtobuf
	config.WarningHandler = rest.NoWarnings{}
	client, err := apiextensions.NewForConfig(config)
	if err != nil {
		return time.Time{}, err
	}
	list, err := client.CustomResourceDefinitions().List(ctx, metav1.ListOptions{})
	if err != nil {
		return time.Time{}, err
	}
	if len(list.Items) != want {
		return time.Time{}, fmt.Errorf("the cluster has %d CRDs, not %d", len(list.Items), want)
	}
	var last time.Time
	for _, listed := range list.Items {
		crd := &listed
		err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 10*time.Minute, true, func(ctx context.Context) (done bool, err error) {
			if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
				crd, err = client.CustomResourceDefinitions().Get(ctx, crd.Name, metav1.GetOptions{})
			}
			return err == nil && apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established), err
		})
		if err != nil {
			return time.Time{}, fmt.Errorf("wait for %s to be established: %w", listed.Name, err)
		}
		if at := apihelpers.FindCRDCondition(crd, apiextensionsv1.Established).LastTransitionTime; at.After(last) {
			last = at.Time
		}
	}
	return last, nil
}
