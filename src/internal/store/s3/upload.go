package s3

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

const maxParts = 10_000

// objectUpload sends an object in one request if it fits in a part, and else part by part.
type objectUpload struct {
	store  *s3Store
	client *s3.Client
	key    *string
	// id is set while a multipart upload is open.
	id    *string
	parts []types.CompletedPart
}

func (u *objectUpload) SendPart(ctx context.Context, part *bucket.Part) error {
	if u.id == nil {
		created, err := u.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &u.store.Bucket, Key: u.key})
		if err != nil {
			return err
		}
		u.id = created.UploadId
	}
	if len(u.parts) == maxParts {
		return bucket.TooManyParts(maxParts)
	}
	number := aws.Int32(int32(len(u.parts) + 1))
	sent, err := u.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: &u.store.Bucket, Key: u.key, UploadId: u.id, PartNumber: number,
		Body: part.Reader(), ContentMD5: contentMD5(part),
	})
	if err != nil {
		return err
	}
	u.parts = append(u.parts, types.CompletedPart{PartNumber: number, ETag: sent.ETag})
	return nil
}

func (u *objectUpload) Finish(ctx context.Context, part *bucket.Part) error {
	if u.id == nil {
		_, err := u.client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &u.store.Bucket, Key: u.key, Body: part.Reader(), ContentMD5: contentMD5(part),
		})
		return err
	}
	if err := u.SendPart(ctx, part); err != nil {
		return err
	}
	_, err := u.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &u.store.Bucket, Key: u.key, UploadId: u.id,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: u.parts},
	})
	if err == nil {
		u.id = nil
	}
	return err
}

// abort drops the parts of an unfinished upload, which no listing shows and which are billed.
func (u *objectUpload) abort(ctx context.Context) {
	if u.id == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bucket.AbortTimeout)
	defer cancel()
	_, _ = u.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &u.store.Bucket, Key: u.key, UploadId: u.id},
		func(o *s3.Options) { o.Retryer = retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Second) })
}

func contentMD5(part *bucket.Part) *string {
	return aws.String(base64.StdEncoding.EncodeToString(part.MD5()))
}
