package store_test

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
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

func newGCSBucket(t *testing.T) store.Config {
	server := testenv.SharedGCS(t)
	return store.Config{URL: "gs://" + server.CreateBucket(t), Endpoint: server.Endpoint}
}

func newAzureContainer(t *testing.T) store.Config {
	server := testenv.SharedAzure(t)
	return store.Config{
		URL: "azblob://" + server.CreateContainer(t), Endpoint: server.Endpoint,
		Credentials: map[string]string{"AZURE_STORAGE_ACCOUNT": server.Account, "AZURE_STORAGE_KEY": server.Key},
	}
}

var clouds = []string{"gcs", "azure", "s3"}

// forObjectStores runs check in parallel on a new bucket of each of the named back ends.
func forObjectStores(t *testing.T, names []string, check func(*testing.T, store.Config)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, newStore[name](t))
		})
	}
}

func pass(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }

// serveTLS starts a server for 127.0.0.1 and store.test.
func serveTLS(t *testing.T, server *httptest.Server, ca *testenv.CA) string {
	server.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue(t, "store", "127.0.0.1", "store.test").Certificate}}
	server.StartTLS()
	return server.URL
}

func TestGCSAndAzureSurviveAFaultInEachKindOfRequest(t *testing.T) {
	forObjectStores(t, []string{"gcs", "azure"}, func(t *testing.T, config store.Config) {
		for _, failure := range []interceptor{
			func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				refuse(w, r, http.StatusServiceUnavailable, "ServerBusy", "Come back later")
			},
			func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				sendHalfResponse(w, r, next)
				panic(http.ErrAbortHandler)
			},
		} {
			var seen sync.Map
			faulty := withInterceptor(t, config, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				query := r.URL.Query()
				kind := fmt.Sprint(r.Method, query.Get("comp"), query.Get("uploadType"), query.Get("alt"),
					r.Header.Get("X-Goog-Hash") != "")
				if _, again := seen.LoadOrStore(kind, true); again {
					next.ServeHTTP(w, r)
				} else {
					failure(w, r, next)
				}
			})
			roundTrip(t, openWith(t, faulty, store.RetryPolicy{Backoff: time.Millisecond}), large, small)
		}
	})
}

func TestOnlyTransientFaultsAreRetriedAndByOneLayer(t *testing.T) {
	forObjectStores(t, clouds, func(t *testing.T, config store.Config) {
		var status, requests atomic.Int32
		s := open(t, withInterceptor(t, config, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodHead {
				next.ServeHTTP(w, r)
				return
			}
			requests.Add(1)
			refuse(w, r, int(status.Load()), "Refused", "No")
		}))
		for code, attempts := range map[int32]int{429: fastRetries.Attempts, 503: fastRetries.Attempts, 403: 1, 302: 1} {
			status.Store(code)
			for _, err := range everyOperation(t, s, "run", "key") {
				assert.Equal(t, fault.StoreFailed, fault.Of(err), code)
			}
			assert.EqualValues(t, 4*attempts, requests.Swap(0), code)
		}
	})
}

func TestAMissingBucketIsNeverEmptyNorAMissingObject(t *testing.T) {
	forObjectStores(t, clouds, func(t *testing.T, config store.Config) {
		config.URL += "-misspelt"
		for _, err := range everyOperation(t, open(t, config), "run", "key") {
			require.ErrorContains(t, err, "; create the ")
			assert.NotErrorIs(t, err, store.ErrNotFound)
			assert.NotContains(t, err.Error(), "attempt")
		}
	})
}

func TestAWebPageIsNoListingAndNoMissingObject(t *testing.T) {
	forObjectStores(t, clouds, func(t *testing.T, config store.Config) {
		for _, page := range []string{"", "{}", "<html><body>Sign in</body></html>"} {
			_, err := open(t, withInterceptor(t, config, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				_, _ = io.WriteString(w, page)
			})).List(t.Context(), "")
			assert.Equal(t, fault.StoreFailed, fault.Of(err), page)
		}
		_, err := open(t, withInterceptor(t, config,
			func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })).
			Get(t.Context(), "key", 0)
		assert.Equal(t, fault.StoreFailed, fault.Of(err))
	})
}

func TestGCSAndAzureListingsAreReadToTheirLastPage(t *testing.T) {
	const azure = "<EnumerationResults><Blobs>%s</Blobs><NextMarker>%s</NextMarker></EnumerationResults>"
	pages := map[string]string{
		"gcs":    `{"kind": "storage#objects", "nextPageToken": "2", "items": [{"name": "run/"}, {"name": "run/c"}]}`,
		"gcs2":   `{"kind": "storage#objects", "nextPageToken": "3"}`,
		"gcs3":   `{"kind": "storage#objects", "prefixes": ["run/b/"]}`,
		"azure":  fmt.Sprintf(azure, "<Blob><Name>run/</Name></Blob><Blob><Name>run/c</Name></Blob>", "2"),
		"azure2": fmt.Sprintf(azure, "", "3"),
		"azure3": fmt.Sprintf(azure, "<BlobPrefix><Name>run/b/</Name></BlobPrefix>", ""),
	}
	forObjectStores(t, []string{"gcs", "azure"}, func(t *testing.T, config store.Config) {
		_, cloud, _ := strings.Cut(t.Name(), "/")
		s := open(t, withInterceptor(t, config, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			_, _ = io.WriteString(w, pages[cloud+r.URL.Query().Get("pageToken")+r.URL.Query().Get("marker")])
		}))
		assert.Equal(t, []string{"b/", "c"}, list(t, s, "run"))
	})
}

func TestAResumedReadNeverJoinsTwoObjects(t *testing.T) {
	forObjectStores(t, clouds, func(t *testing.T, config store.Config) {
		var gets atomic.Int32
		s := open(t, withInterceptor(t, config, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodGet && gets.Add(1) == 1 {
				sendHalfResponse(w, r, next)
				panic(http.ErrAbortHandler)
			}
			next.ServeHTTP(w, r)
		}))
		put(t, s, "key", []byte("the old object"))
		object, err := s.Get(t.Context(), "key", 0)
		require.NoError(t, err)
		defer object.Close()
		put(t, s, "key", []byte("its replacement"))
		_, err = io.ReadAll(object)
		assert.ErrorContains(t, err, "replaced while it was being read")
	})
}

func TestAnObjectMarkedAsGzipComesAsStored(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	require.NoError(t, writing(small)(packer))
	require.NoError(t, packer.Close())
	forObjectStores(t, clouds, func(t *testing.T, config store.Config) {
		s := open(t, withInterceptor(t, config, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodGet {
				w.Header().Set("Content-Encoding", "gzip")
			}
			next.ServeHTTP(w, r)
		}))
		put(t, s, "key", packed.Bytes())
		assert.Equal(t, packed.Bytes(), get(t, s, "key", 0))
		assert.Equal(t, packed.Bytes()[3:], get(t, s, "key", 3))
	})
}

func TestAnAbandonedGCSUploadIsCancelled(t *testing.T) {
	t.Parallel()
	var cancelled atomic.Bool
	s := open(t, withInterceptor(t, newGCSBucket(t), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		cancelled.Store(r.Method == http.MethodDelete && r.URL.Query().Has("upload_id"))
		next.ServeHTTP(w, r)
	}))
	require.ErrorIs(t, s.Put(t.Context(), "key", func(w io.Writer) error {
		require.NoError(t, writing(large)(w))
		return io.ErrUnexpectedEOF
	}), io.ErrUnexpectedEOF)
	assert.True(t, cancelled.Load())
}

// It is not parallel, as it counts all that the process allocates.
func TestGCSAndAzureUploadsHoldOnePart(t *testing.T) {
	for _, config := range []store.Config{newGCSBucket(t), newAzureContainer(t)} {
		s := open(t, config)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.NoError(t, s.Put(t.Context(), "key", func(w io.Writer) error {
			_, err := io.Copy(w, io.MultiReader(bytes.NewReader(large), bytes.NewReader(large)))
			return err
		}))
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(20<<20), config.URL)
	}
}

// The name store.test is never looked up: the proxy leads every tunnel to the test's own server.
func TestEveryCloudWorksThroughAProxyWithAPrivateCA(t *testing.T) {
	for _, cloud := range clouds {
		t.Run(cloud, func(t *testing.T) {
			config, ca := newStore[cloud](t), testenv.NewCA(t)
			front := serveTLS(t, newProxy(t, config.Endpoint, pass), ca)
			t.Setenv("HTTPS_PROXY", newTunnel(t, strings.TrimPrefix(front, "https://")))
			config.Endpoint = "store.test"
			switch cloud {
			case "s3":
				config.PathStyle = true
			case "gcs":
				t.Setenv("STORAGE_EMULATOR_HOST", "https://store.test/storage/v1/")
				config.Endpoint = ""
			case "azure":
				config.Endpoint += "/" + testenv.SharedAzure(t).Account + "/"
			}
			_, err := open(t, config).List(t.Context(), "")
			require.ErrorContains(t, err, "give its CA")
			assert.NotContains(t, err.Error(), "attempt")

			config.CA = ca.PEM
			roundTrip(t, open(t, config), small)
		})
	}
}

func newTunnel(t *testing.T, to string) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "CONNECT store.test:443", r.Method+" "+r.Host)
		server, err := net.Dial("tcp", to)
		if !assert.NoError(t, err) {
			return
		}
		client, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client)
		}()
		_, _ = io.Copy(client, server)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}
