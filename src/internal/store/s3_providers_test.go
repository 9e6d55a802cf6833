package store_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

func TestAStoreThatRewritesAcceptEncodingWorks(t *testing.T) {
	t.Parallel()
	roundTrip(t, open(t, s3WithInterceptor(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		assert.Equal(t, "identity", r.Header.Get("Accept-Encoding"))
		r.Header.Set("Accept-Encoding", "identity,gzip(gfe)") // As Google's front end does.
		next.ServeHTTP(w, r)
	})), small, large)
}

// limitedToPrefix answers as Ceph does to keys that may list only below "mine/".
func limitedToPrefix(w http.ResponseWriter, r *http.Request, next http.Handler) {
	query := r.URL.Query()
	switch {
	case r.Method == http.MethodHead, query.Has("list-type") && !strings.HasPrefix(query.Get("prefix"), "mine/"):
		refuse(w, r, http.StatusForbidden, "AccessDenied", "")
	case r.Method == http.MethodGet:
		answer := httptest.NewRecorder()
		if next.ServeHTTP(answer, r); answer.Code == http.StatusNotFound {
			refuse(w, r, http.StatusForbidden, "AccessDenied", "")
			return
		}
		fallthrough
	default:
		next.ServeHTTP(w, r)
	}
}

func TestAPolicyLimitedToAPrefixIsEnough(t *testing.T) {
	t.Parallel()
	config := s3WithInterceptor(t, limitedToPrefix)
	config.URL += "/mine"
	s := open(t, config)
	roundTrip(t, s, small)
	put(t, s, "key-2", small)
	_, err := s.Get(t.Context(), "key", 0)
	assert.ErrorIs(t, err, store.ErrNotFound)
}

func TestADeniedReadIsAMissingObjectOnlyIfAListingSaysSo(t *testing.T) {
	t.Parallel()
	var listing atomic.Int32
	s := open(t, s3WithInterceptor(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch isListing := r.URL.Query().Has("list-type"); {
		case isListing && listing.Load() != http.StatusOK:
			refuse(w, r, int(listing.Load()), "NoListing", "")
		case !isListing && r.Method == http.MethodGet:
			refuse(w, r, http.StatusForbidden, "AccessDenied", "")
		default:
			next.ServeHTTP(w, r)
		}
	}))
	put(t, s, "there", small)
	for _, c := range []struct {
		listing   int32
		key, want string
	}{
		{http.StatusOK, "there", "AccessDenied; check the keys"},
		{http.StatusForbidden, "missing", "AccessDenied; check the keys"},
		{http.StatusServiceUnavailable, "missing", "attempt 3"},
	} {
		listing.Store(c.listing)
		_, err := s.Get(t.Context(), c.key, 0)
		require.ErrorContains(t, err, c.want)
		assert.Equal(t, fault.StoreFailed, fault.Of(err))
		assert.NotErrorIs(t, err, store.ErrNotFound)
	}
}

func TestAProvidersRefusalGetsItsOwnRemedy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		backend      string
		status       int
		code, remedy string
	}{
		{"s3", http.StatusForbidden, "InvalidObjectState", "back from the archive tier"},
		{"s3", http.StatusForbidden, "QuotaExceeded", "raise the quota"},
		{"s3", http.StatusBadRequest, "XMinioAdminBucketQuotaExceeded", "raise the quota"},
		{"s3", http.StatusBadRequest, "InvalidRegion", "check the region"},
		{"azure", http.StatusConflict, "BlobArchived", "back from the archive tier"},
		{"azure", http.StatusConflict, "BlobImmutableDueToPolicy", "immutability policy"},
	} {
		assertFailsAtOnce(t, withInterceptor(t, newStore[c.backend](t),
			func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				refuse(w, r, c.status, c.code, "No")
			}), c.remedy)
	}
}

func TestABucketInAnotherRegionIsFollowed(t *testing.T) {
	t.Parallel()
	roundTrip(t, open(t, s3WithInterceptor(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
			refuse(w, r, http.StatusMovedPermanently, "PermanentRedirect", "")
			return
		}
		next.ServeHTTP(w, r)
	})), small)
}
