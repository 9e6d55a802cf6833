package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

const listPageSize = 250

// newInformer returns one that lists in pages, and trims each as it comes. Where the API server cannot stream a list, the
// usual one holds all objects untrimmed at once, which for a large fleet is several times the operator's memory limit.
func newInformer(
	source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	full := toolscache.ToListerWatcherWithContext(source)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := full.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			_, err := trim(item)
			return err
		})
	})
	list := func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
		// With the resource version that the informer asks for, the API server would ignore the limit.
		all, _, err := pages.ListWithAlloc(ctx, metav1.ListOptions{Limit: listPageSize})
		return all, err
	}
	return toolscache.NewSharedIndexInformer(
		&toolscache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: full.WatchWithContext}, kind, resync, indexers)
}
