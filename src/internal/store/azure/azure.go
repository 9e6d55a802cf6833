// Package azure keeps objects in Azure Blob Storage.
package azure

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

// azureStore keeps block blobs under a prefix of a container.
type azureStore struct {
	bucket.Location
	bucket.Connections
	container *container.Client
}

func (s *azureStore) blob(key string) *blockblob.Client {
	return s.container.NewBlockBlobClient(s.Prefix + key)
}

func (s *azureStore) Put(ctx context.Context, key string, write func(io.Writer) error) error {

	return bucket.PutInParts(ctx, &blobUpload{blob: s.blob(key), id: rand.Text()}, s.explain, write)
}

func (s *azureStore) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {

	object, err := s.blob(key).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset}})
	switch refusal := refusalOf(err); {
	case refusal.Code == "BlobNotFound":
		return nil, store.ErrNotFound
	case refusal.Status == http.StatusRequestedRangeNotSatisfiable && offset > 0:
		return http.NoBody, nil
	case err != nil:
		return nil, s.explain(err)
	}
	body, err := bucket.BodyFrom(offset, object.Body, object.ContentRange != nil, string(valueOf(object.ETag)))
	return body, s.explain(err)
}

func (s *azureStore) List(ctx context.Context, folder string) ([]string, error) {
	return s.ListFolder(folder, func(prefix string, visit func(string)) error {
		pager := s.container.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{Prefix: &prefix})
		for marker := ""; pager.More(); {
			page, err := pager.NextPage(ctx)
			switch {
			case err != nil:
				return s.explain(err)
			case page.Segment == nil:
				return s.explain(bucket.ErrNoListing)
			case marker != "" && marker == valueOf(page.NextMarker):
				return s.explain(bucket.ErrEndlessListing)
			}
			for _, object := range page.Segment.BlobItems {
				visit(valueOf(object.Name))
			}
			for _, below := range page.Segment.BlobPrefixes {
				visit(valueOf(below.Name))
			}
			marker = valueOf(page.NextMarker)
		}
		return nil
	})
}

func (s *azureStore) Delete(ctx context.Context, key string) error {

	_, err := s.blob(key).Delete(ctx, nil)
	if refusalOf(err).Code == "BlobNotFound" {
		return nil
	}
	return s.explain(err)
}

func valueOf[T ~string](p *T) T {
	if p == nil {
		return ""
	}
	return *p
}

// blobUpload sends a blob in one request if it fits in a part, and else block by block.
// There is nothing to abort: Azure drops uncommitted blocks after a week.
type blobUpload struct {
	blob *blockblob.Client
	// id keeps this upload's blocks from those of any other, as all that are staged for a blob share
	// one name space. Another writer's commit discards them, and this one's then fails as InvalidBlockList.
	id     string
	blocks []string
}

func (u *blobUpload) SendPart(ctx context.Context, part *bucket.Part) error {
	if len(u.blocks) == blockblob.MaxBlocks {
		return bucket.TooManyParts(blockblob.MaxBlocks)
	}
	// All ids of a blob must have one length.
	block := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%.26s-%06d", u.id, len(u.blocks)))
	u.blocks = append(u.blocks, block)
	_, err := u.blob.StageBlock(ctx, block, streaming.NopCloser(part.Reader()),
		&blockblob.StageBlockOptions{TransactionalValidation: blob.TransferValidationTypeMD5(part.MD5())})
	return err
}

func (u *blobUpload) Finish(ctx context.Context, part *bucket.Part) error {
	if len(u.blocks) == 0 {
		_, err := u.blob.Upload(ctx, streaming.NopCloser(part.Reader()),
			&blockblob.UploadOptions{TransactionalValidation: blob.TransferValidationTypeMD5(part.MD5())})
		return err
	}
	if err := u.SendPart(ctx, part); err != nil {
		return err
	}
	_, err := u.blob.CommitBlockList(ctx, u.blocks, nil)
	return err
}
