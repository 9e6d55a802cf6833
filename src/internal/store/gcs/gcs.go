// Package gcs keeps objects in Google Cloud Storage.
//
// It calls the JSON API itself, and takes only tokens from Google's libraries. Their storage client links gRPC and
// OpenTelemetry, and an init container copies holdfast into every pod. With cloud.google.com/go/storage v1.71.1,
// the stripped linux/amd64 binary grows from 31 to 65 MB and its memory at start-up from 20 to 38 MiB. It links 36
// more modules and forces 18 to newer versions, to save at most the 400 lines that make requests.
package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

// gcsStore keeps objects under a prefix of a bucket.
type gcsStore struct {
	bucket.Location
	bucket.Connections
	client *http.Client
	// identity is nil for an emulator.
	identity tokenProvider
}

// apiRequest is a request to a path below the endpoint.
type apiRequest struct {
	method, path string
	query        url.Values
	header       http.Header
	body         io.Reader
	size         int64
}

func (s *gcsStore) objectsPath() string { return "/storage/v1/b/" + s.Bucket + "/o" }

func (s *gcsStore) objectPath(key string) string {
	return s.objectsPath() + "/" + url.PathEscape(s.Prefix+key)
}

// send returns a refusalError for any answer but success, and the 308 that asks for an upload's next part.
func (s *gcsStore) send(ctx context.Context, r apiRequest) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.method, s.Endpoint+r.path, r.body)
	if err != nil {
		return nil, store.Permanent(err)
	}
	request.URL.RawQuery, request.ContentLength = r.query.Encode(), r.size
	if r.header != nil {
		request.Header = r.header
	}
	if s.identity != nil {
		token, err := s.identity.token(ctx)
		if err != nil {
			return nil, err
		}
		token.SetAuthHeader(request)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < 300 || response.StatusCode == http.StatusPermanentRedirect && r.method == http.MethodPut {
		return response, nil
	}
	defer response.Body.Close()
	return nil, readRefusal(response)
}

// apiResponse is a whole, small answer.
type apiResponse struct {
	status int
	header http.Header
	body   []byte
}

func (s *gcsStore) call(ctx context.Context, r apiRequest) (apiResponse, error) {
	response, err := s.send(ctx, r)
	if err != nil {
		return apiResponse{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, bucket.PartSize))
	return apiResponse{response.StatusCode, response.Header, body}, err
}

func (s *gcsStore) Put(ctx context.Context, key string, write func(io.Writer) error) error {

	upload := &objectUpload{store: s, name: s.Prefix + key}
	defer upload.abort(ctx)
	return bucket.PutInParts(ctx, upload, s.explain, write)
}

func (s *gcsStore) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {

	// To a client that does not accept gzip, Cloud Storage unpacks such an object and ignores Range.
	header := http.Header{"Accept-Encoding": {"gzip"}}
	if offset > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	request := apiRequest{method: http.MethodGet, path: s.objectPath(key), query: url.Values{"alt": {"media"}}, header: header}
	response, err := s.send(ctx, request) //nolint:bodyclose // The caller closes it.
	switch status := refusalOf(err).Status; {
	case status == http.StatusNotFound:
		return nil, cmp.Or(s.checkBucket(ctx), store.ErrNotFound)
	case status == http.StatusRequestedRangeNotSatisfiable && offset > 0:
		return http.NoBody, nil
	case err != nil:
		return nil, s.explain(err)
	}
	body, err := bucket.BodyFrom(offset, response.Body, response.StatusCode == http.StatusPartialContent,
		response.Header.Get("X-Goog-Generation"))
	return body, s.explain(err)
}

// checkBucket tells a missing object from a missing bucket, which get the same status and code.
// It lists, as the roles for objects do not allow reading a bucket's metadata.
func (s *gcsStore) checkBucket(ctx context.Context) error {
	_, err := s.page(ctx, url.Values{"prefix": {s.Prefix}, "maxResults": {"1"}})
	return s.explain(err)
}

type listPage struct {
	Kind, NextPageToken string
	Items               []struct{ Name string }
	Prefixes            []string
}

func (s *gcsStore) page(ctx context.Context, query url.Values) (listPage, error) {
	var page listPage
	query.Set("fields", "kind,nextPageToken,prefixes,items(name)")
	reply, err := s.call(ctx, apiRequest{method: http.MethodGet, path: s.objectsPath(), query: query})
	switch {
	case err != nil:
		return page, err
	case json.Unmarshal(reply.body, &page) != nil:
		return page, errors.New("the listing is incomplete or is not JSON; check the endpoint")
	case page.Kind != "storage#objects":
		return page, bucket.ErrNoListing
	case page.NextPageToken != "" && page.NextPageToken == query.Get("pageToken"):
		return page, bucket.ErrEndlessListing
	}
	return page, nil
}

func (s *gcsStore) List(ctx context.Context, folder string) ([]string, error) {
	return s.ListFolder(folder, func(prefix string, visit func(string)) error {
		query := url.Values{"prefix": {prefix}, "delimiter": {"/"}}
		for {
			page, err := s.page(ctx, query)
			if err != nil {
				return s.explain(err)
			}
			for _, object := range page.Items {
				visit(object.Name)
			}
			for _, below := range page.Prefixes {
				visit(below)
			}
			if page.NextPageToken == "" {
				return nil
			}
			query.Set("pageToken", page.NextPageToken)
		}
	})
}

func (s *gcsStore) Delete(ctx context.Context, key string) error {

	_, err := s.call(ctx, apiRequest{method: http.MethodDelete, path: s.objectPath(key)})
	if refusalOf(err).Status == http.StatusNotFound {
		return s.checkBucket(ctx)
	}
	return s.explain(err)
}
