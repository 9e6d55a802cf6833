// Package s3 keeps objects in Amazon S3 or a compatible store.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

// s3Store keeps objects under a prefix of a bucket.
type s3Store struct {
	bucket.Location
	bucket.Connections
	unchecked *s3.Client
	checked   atomic.Pointer[s3.Client]
}

// client asks once whether the bucket is there, and in which region. Without that, some stores call
// a missing bucket a missing key, and some create a misspelt one on the first upload.
func (s *s3Store) client(ctx context.Context) (*s3.Client, error) {
	if client := s.checked.Load(); client != nil {
		return client, nil
	}
	client := s.unchecked
	if _, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &s.Bucket}); err != nil {
		refusal := refusalOf(err)
		switch {
		case refusal.Status == http.StatusNotFound:
			return nil, s.Explain(err, noSuchBucket, addressHint)
		case refusal.Status == 0 || refusal.Retryable():
			return nil, s.explain(err)
		case refusal.region != "":
			client = s3.New(client.Options(), func(o *s3.Options) { o.Region = refusal.region })
		}
		// A policy that is limited to a prefix refuses this request and allows those that matter.
	}
	s.checked.Store(client)
	return client, nil
}

func (s *s3Store) Put(ctx context.Context, key string, write func(io.Writer) error) error {
	client, err := s.client(ctx)
	if err != nil {
		return err
	}
	upload := &objectUpload{store: s, client: client, key: new(s.Prefix + key)}
	defer upload.abort(ctx)
	return bucket.PutInParts(ctx, upload, s.explain, write)
}

func (s *s3Store) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	client, err := s.client(ctx)
	if err != nil {
		return nil, err
	}
	input := &s3.GetObjectInput{Bucket: &s.Bucket, Key: new(s.Prefix + key)}
	if offset > 0 {
		input.Range = aws.String(fmt.Sprintf("bytes=%d-", offset))
	}
	object, err := client.GetObject(ctx, input)
	switch refusal := refusalOf(err); {
	case refusal.Code == "NoSuchKey":
		return nil, store.ErrNotFound
	case refusal.Code == "AccessDenied":
		return nil, s.missingOrDenied(ctx, *input.Key, err)
	case refusal.Status == http.StatusRequestedRangeNotSatisfiable && offset > 0:
		return http.NoBody, nil
	case err != nil:
		return nil, s.explain(err)
	}
	body, err := bucket.BodyFrom(offset, object.Body, object.ContentRange != nil, aws.ToString(object.ETag))
	return body, s.explain(err)
}

// missingOrDenied asks a listing what the denial of a read means. S3 admits that a key is missing only
// to those who may list it, and Ceph overlooks a right to list that is limited to a prefix.
func (s *s3Store) missingOrDenied(ctx context.Context, name string, denial error) error {
	exists := false
	err := s.list(ctx, name, func(key string) { exists = exists || key == name })
	switch {
	case exists || store.IsPermanent(err):
		return s.explain(denial)
	case err != nil:
		return err
	}
	return store.ErrNotFound
}

func (s *s3Store) List(ctx context.Context, folder string) ([]string, error) {
	return s.ListFolder(folder, func(prefix string, visit func(string)) error { return s.list(ctx, prefix, visit) })
}

// list visits the whole keys that begin with prefix, each up to its next slash.
func (s *s3Store) list(ctx context.Context, prefix string, visit func(key string)) error {
	client, err := s.client(ctx)
	if err != nil {
		return err
	}
	input := &s3.ListObjectsV2Input{Bucket: &s.Bucket, Prefix: &prefix, Delimiter: aws.String("/")}
	for more := true; more; {
		page, err := client.ListObjectsV2(ctx, input)
		if err == nil {
			err = checkPage(page, aws.ToString(input.ContinuationToken))
		}
		if err != nil {
			return s.explain(err)
		}
		for _, object := range page.Contents {
			visit(aws.ToString(object.Key))
		}
		for _, below := range page.CommonPrefixes {
			visit(aws.ToString(below.Prefix))
		}
		more, input.ContinuationToken = aws.ToBool(page.IsTruncated), page.NextContinuationToken
	}
	return nil
}

// checkPage keeps a wrong answer from being taken for an empty or a whole listing.
func checkPage(page *s3.ListObjectsV2Output, token string) error {
	if page.Name == nil && page.IsTruncated == nil {
		return store.Permanent(errors.New("the response is not the listing of a bucket; " +
			"check the endpoint, and whether it needs path style"))
	}
	if next := aws.ToString(page.NextContinuationToken); aws.ToBool(page.IsTruncated) && (next == "" || next == token) {
		return store.Permanent(errors.New("the listing is truncated but has no new continuation token; " +
			"the store must support ListObjectsV2"))
	}
	return nil
}

func (s *s3Store) Delete(ctx context.Context, key string) error {
	client, err := s.client(ctx)
	if err != nil {
		return err
	}
	_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.Bucket, Key: new(s.Prefix + key)})
	if refusalOf(err).Code == "NoSuchKey" {
		return nil
	}
	return s.explain(err)
}
