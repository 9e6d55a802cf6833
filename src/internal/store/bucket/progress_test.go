package bucket

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/internal/store"
)

// slowLink takes a byte of a request every half minute.
type slowLink struct{}

func (slowLink) RoundTrip(request *http.Request) (*http.Response, error) {
	for err := error(nil); err == nil; _, err = request.Body.Read(make([]byte, 1)) {
		time.Sleep(30 * time.Second)
	}
	return &http.Response{Body: http.NoBody}, request.Context().Err()
}

func TestASlowUploadIsNoStall(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		assert.NoError(t, store.WithRetry(slowStore{},
			store.RetryPolicy{Attempts: 1, StallTimeout: time.Minute}).Delete(t.Context(), "key"))
	})
}

// slowStore sends a request over a slowLink for each Delete.
type slowStore struct{ store.Store }

func (slowStore) Delete(ctx context.Context, _ string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, "/", io.NopCloser(strings.NewReader("a long part")))
	if err != nil {
		return err
	}
	response, err := progressTransport{slowLink{}}.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
