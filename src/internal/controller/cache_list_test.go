package controller

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

func TestAnInformerTrimsEachPageBeforeItAsksForTheNext(t *testing.T) {
	const jobs = 3 * listPageSize
	last := &batchv1.JobList{}
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			assert.Empty(t, options.ResourceVersion)
			for _, j := range last.Items {
				assert.Nil(t, j.Spec.BackoffLimit)
			}
			first, _ := strconv.Atoi(options.Continue)
			end := first + int(options.Limit)
			if last = new(batchv1.JobList); end < jobs {
				last.Continue = strconv.Itoa(end)
			}
			for i := first; i < end; i++ {
				last.Items = append(last.Items, batchv1.Job{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Labels: map[string]string{KindLabel: v1alpha1.DatabaseBackupKind}},
					Spec:       batchv1.JobSpec{BackoffLimit: new(int32(0))},
				})
			}
			return last, nil
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				return nil, errors.NewBadRequest("this server cannot stream a list")
			}
			return watch.NewFake(), nil
		},
	}
	informer := newInformer(source, &batchv1.Job{}, 0, toolscache.Indexers{})
	go informer.RunWithContext(t.Context())
	require.True(t, toolscache.WaitForCacheSync(t.Context().Done(), informer.HasSynced))
	assert.Len(t, informer.GetStore().ListKeys(), jobs)
}
