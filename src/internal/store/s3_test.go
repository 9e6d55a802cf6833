package store_test

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func newS3Bucket(t *testing.T) store.Config {
	server := testenv.SharedS3(t)
	return store.Config{
		URL: "s3://" + server.CreateBucket(t), Endpoint: server.Endpoint,
		Credentials: map[string]string{"AWS_ACCESS_KEY_ID": server.AccessKey, "AWS_SECRET_ACCESS_KEY": server.SecretKey},
	}
}

// interceptor answers a request in a store's place, or hands it to next.
type interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// newProxy returns a server, not yet started, that stands in front of an endpoint's host.
func newProxy(t *testing.T, endpoint string, q interceptor) *httptest.Server {
	target, err := url.Parse(endpoint)
	require.NoError(t, err)
	target.Path = ""
	quiet := log.New(io.Discard, "", 0)
	next := &httputil.ReverseProxy{ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host // It is signed.
	}}
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { q(w, r, next) }))
	proxy.Config.ErrorLog = quiet
	t.Cleanup(proxy.Close)
	return proxy
}

func withInterceptor(t *testing.T, config store.Config, q interceptor) store.Config {
	proxy := newProxy(t, config.Endpoint, q)
	proxy.Start()
	config.Endpoint = proxy.URL
	return config
}

func s3WithInterceptor(t *testing.T, q interceptor) store.Config {
	return withInterceptor(t, newS3Bucket(t), q)
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message><RequestId>42</RequestId></Error>", code, message)
}

func roundTrip(t *testing.T, s store.Store, objects ...[]byte) {
	t.Helper()
	for _, data := range objects {
		put(t, s, "key", data)
		assert.True(t, bytes.Equal(data[1:], get(t, s, "key", 1)))
		assert.Equal(t, []string{"key"}, list(t, s, ""))
		require.NoError(t, s.Delete(t.Context(), "key"))
	}
}

var small = []byte("some rows")

func assertNoUnfinishedUpload(t *testing.T, config store.Config) {
	t.Helper()
	assert.Zero(t, testenv.SharedS3(t).UnfinishedUploads(t, strings.TrimPrefix(config.URL, "s3://")))
}

func TestAStoreWithAPrivateCAThatRejectsNewChecksumsWorks(t *testing.T) {
	t.Parallel()
	proxy := newProxy(t, testenv.SharedS3(t).Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if headers := strings.ToLower(fmt.Sprint(r.Header)); strings.Contains(headers, "checksum") ||
			strings.Contains(headers, "aws-chunked") {
			refuse(w, r, http.StatusNotImplemented, "NotImplemented", headers)
			return
		}
		next.ServeHTTP(w, r)
	})
	ca := testenv.NewCA(t)
	proxy.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue(t, "s3", "127.0.0.1").Certificate}}
	proxy.StartTLS()
	config := newS3Bucket(t)
	config.Endpoint = strings.TrimPrefix(proxy.URL, "https://")

	_, err := open(t, config).List(t.Context(), "")
	assert.ErrorContains(t, err, "give its CA")
	assert.NotContains(t, err.Error(), "attempt")

	config.CA = append([]byte("# ours\r\n"), bytes.ReplaceAll(ca.PEM, []byte("\n"), []byte("\r\n"))...)
	roundTrip(t, open(t, config), small, large)
}

func TestUploadsCarryTheMD5ThatObjectLockDemandsAndARefusedDeleteIsReported(t *testing.T) {
	t.Parallel()
	config := s3WithInterceptor(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		sum := md5.Sum(body)
		switch {
		case r.Method == http.MethodPut && r.Header.Get("Content-MD5") != base64.StdEncoding.EncodeToString(sum[:]):
			refuse(w, r, http.StatusBadRequest, "InvalidRequest", "Content-MD5 is required")
		case r.Method == http.MethodDelete:
			refuse(w, r, http.StatusForbidden, "AccessDenied", "Denied by the policy.")
		default:
			next.ServeHTTP(w, r)
		}
	})
	s := open(t, config)
	put(t, s, "small", small)
	put(t, s, "large", large)
	err := s.Delete(t.Context(), "small")
	assert.Equal(t, fault.StoreFailed, fault.Of(err))
	assert.EqualError(t, err, fmt.Sprintf("delete small: %s at %s: AccessDenied: Denied by the policy; "+
		"check the keys, and the policies of the bucket and of any KMS key", config.URL, config.Endpoint))
}

func TestAFaultInEachKindOfRequestIsSurvived(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]interceptor{
		"503": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			refuse(w, r, http.StatusServiceUnavailable, "SlowDown", "Reduce your request rate")
		},
		"reset": func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
		"half an answer": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.URL.Query().Has("uploads") {
				panic(http.ErrAbortHandler) // Nobody can abort an upload whose id was lost.
			}
			sendHalfResponse(w, r, next)
			panic(http.ErrAbortHandler)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var seen sync.Map
			config := s3WithInterceptor(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				query := r.URL.Query()
				kind := fmt.Sprint(r.Method, query.Has("uploadId"), query.Has("list-type"))
				if _, again := seen.LoadOrStore(kind, true); again {
					next.ServeHTTP(w, r)
				} else {
					failure(w, r, next)
				}
			})
			roundTrip(t, openWith(t, config, store.RetryPolicy{Backoff: time.Millisecond}), large, small)
			assertNoUnfinishedUpload(t, config)
		})
	}
}

func sendHalfResponse(w http.ResponseWriter, r *http.Request, next http.Handler) {
	whole := httptest.NewRecorder()
	r.Header.Del("Expect")
	next.ServeHTTP(whole, r)
	for name, values := range whole.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
}

func TestAStalledUploadAndDownloadAreRetried(t *testing.T) {
	t.Parallel()
	var puts, gets atomic.Int32
	config := s3WithInterceptor(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.Method == http.MethodPut && puts.Add(1) == 1:
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		case r.Method == http.MethodGet && gets.Add(1) == 1:
			sendHalfResponse(w, r, next)
			<-r.Context().Done()
		default:
			next.ServeHTTP(w, r)
		}
	})
	roundTrip(t, openWith(t, config,
		store.RetryPolicy{Attempts: 100, Backoff: time.Millisecond, StallTimeout: 500 * time.Millisecond}), small)
}

func TestAnAbandonedUploadLeavesNoParts(t *testing.T) {
	t.Parallel()
	config := newS3Bucket(t)
	ctx, cancel := context.WithCancel(t.Context())
	require.Error(t, open(t, config).Put(ctx, "key", func(w io.Writer) error {
		defer cancel()
		require.NoError(t, writing(large)(w))
		assert.Equal(t, 1, testenv.SharedS3(t).UnfinishedUploads(t, strings.TrimPrefix(config.URL, "s3://")))
		return errors.New("the dump died")
	}))
	assertNoUnfinishedUpload(t, config)
}

// It is not parallel, as it counts all that the process allocates.
func TestUploadsTakeFewRequestsAndLittleMemory(t *testing.T) {
	var requests atomic.Int32
	s := open(t, s3WithInterceptor(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	}))
	put(t, s, "first", small)
	cost := func(data []byte, times int) (int32, uint64) {
		var before, after runtime.MemStats
		requests.Store(0)
		runtime.ReadMemStats(&before)
		require.NoError(t, s.Put(t.Context(), "key", func(w io.Writer) (err error) {
			for i := 0; i < times && err == nil; i++ {
				_, err = w.Write(data)
			}
			return err
		}))
		runtime.ReadMemStats(&after)
		return requests.Load(), after.TotalAlloc - before.TotalAlloc
	}
	count, allocated := cost(small, 1)
	assert.Equal(t, int32(1), count)
	assert.Less(t, allocated, uint64(1<<20))
	count, allocated = cost(large[:1<<20], 64)
	assert.Equal(t, int32(1+4+1), count, "create, four parts, complete")
	assert.Less(t, allocated, uint64(20<<20))
}

func TestAListingIsReadToItsLastPage(t *testing.T) {
	t.Parallel()
	pages := map[string]string{
		"": "<IsTruncated>true</IsTruncated><NextContinuationToken>2</NextContinuationToken>" +
			"<Contents><Key>run/</Key></Contents><Contents><Key>run/c</Key></Contents>",
		"2": "<IsTruncated>true</IsTruncated><NextContinuationToken>3</NextContinuationToken>",
		"3": "<IsTruncated>false</IsTruncated><CommonPrefixes><Prefix>run/b/</Prefix></CommonPrefixes>",
	}
	s := open(t, s3WithInterceptor(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", pages[r.URL.Query().Get("continuation-token")])
	}))
	assert.Equal(t, []string{"b/", "c"}, list(t, s, "run"))
}

func TestAWrongAnswerIsNotAnEmptyListing(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{
		"", "<html><body>Sign in</body></html>", "<ListAllMyBucketsResult><Buckets/></ListAllMyBucketsResult>",
		"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
	} {
		_, err := open(t, s3WithInterceptor(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = io.WriteString(w, answer)
		})).List(t.Context(), "")
		assert.Equal(t, fault.StoreFailed, fault.Of(err), answer)
	}
}

func TestAStoreThatCannotBeUsedSaysWhyAndIsNeverEmpty(t *testing.T) {
	t.Parallel()
	gone := httptest.NewServer(nil)
	gone.Close()
	for message, misconfigure := range map[string]func(*store.Config){
		"NoSuchBucket; create the bucket":        func(c *store.Config) { c.URL += "-misspelt" },
		"SignatureDoesNotMatch":                  func(c *store.Config) { c.Credentials["AWS_SECRET_ACCESS_KEY"] = "hunter2" },
		"InvalidAccessKeyId":                     func(c *store.Config) { c.Credentials["AWS_ACCESS_KEY_ID"] = "hunter2" },
		"no credentials found":                   func(c *store.Config) { c.Credentials = nil },
		"begin the endpoint with http://":        func(c *store.Config) { c.Endpoint = strings.TrimPrefix(c.Endpoint, "http://") },
		"connection refused; check the endpoint": func(c *store.Config) { c.Endpoint = gone.URL },
	} {
		config := newS3Bucket(t)
		misconfigure(&config)
		for _, err := range everyOperation(t, open(t, config), "run", "key") {
			require.ErrorContains(t, err, message)
			assert.Equal(t, fault.StoreFailed, fault.Of(err))
			assert.NotContains(t, err.Error(), "hunter2")
			assert.Less(t, len(err.Error()), 300, err.Error())
			assert.Equal(t, config.Endpoint == gone.URL, strings.Contains(err.Error(), "attempt"), err.Error())
		}
	}
}
