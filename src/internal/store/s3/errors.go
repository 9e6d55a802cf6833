package s3

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

// apiRefusal is an error response of S3. It is zero if there was no such response.
type apiRefusal struct {
	bucket.Refusal
	region string
}

var noSuchBucket = apiRefusal{Refusal: bucket.Refusal{Status: http.StatusNotFound, Code: "NoSuchBucket"}}

// addressHint says what to check when the host is not the expected one.
const addressHint = "the endpoint, and whether it needs path style"

func refusalOf(err error) apiRefusal {
	var refusal apiRefusal
	if _, ok := errors.AsType[bucket.CredentialsError](err); ok {
		return refusal
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		refusal.Code, refusal.Message = api.ErrorCode(), api.ErrorMessage()
	}
	// A 200 is a refusal only if its body says so.
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && (failure.HTTPStatusCode() >= 300 || refusal.Code != "") {
		refusal.Status, refusal.region = failure.HTTPStatusCode(), failure.Response.Header.Get("X-Amz-Bucket-Region")
	}
	return refusal
}

func (a apiRefusal) Retryable() bool {
	switch a.Code {
	case "RequestTimeout", "SlowDown", "Throttling", "ThrottlingException", "OperationAborted", "ConditionalRequestConflict",
		"BadDigest", "IncompleteBody", "XAmzContentSHA256Mismatch", "InvalidPart", "NoSuchUpload",
		"ExpiredToken", "IDPCommunicationError":
		return true
	}
	return a.Refusal.Retryable()
}

func (a apiRefusal) Remedy() string {
	switch a.Code {
	case "NoSuchBucket":
		return "create the bucket, or check its name and the endpoint"
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken":
		return "check the keys"
	case "RequestTimeTooSkewed":
		return "set the clock of this machine or of the store"
	case "AuthorizationHeaderMalformed", "PermanentRedirect", "IllegalLocationConstraintException", "InvalidRegion":
		return "check the region and the endpoint"
	case "InvalidObjectState":
		return bucket.RemedyArchived
	case "QuotaExceeded", "XMinioAdminBucketQuotaExceeded":
		return "raise the quota or keep fewer backups"
	}
	if a.IsDenial() {
		return "check the keys, and the policies of the bucket and of any KMS key"
	}
	return cmp.Or(a.GeneralRemedy(a.Retryable()), "check "+addressHint)
}

// explain replaces the SDK's long chain with the place, the store's own words and a remedy.
func (s *s3Store) explain(err error) error { return s.Explain(err, refusalOf(err), addressHint) }

// explainedCredentials gives a short reason when the SDK has no credentials.
type explainedCredentials struct {
	provider aws.CredentialsProvider
	worked   atomic.Bool
}

func (c *explainedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.provider.Retrieve(ctx)
	if err == nil {
		c.worked.Store(true)
		return found, nil
	}
	refusal := refusalOf(err)
	switch {
	case c.worked.Load() || ctx.Err() != nil || refusal.Retryable() && refusal.Status != 0:
		refusal = apiRefusal{}
	case strings.Contains(err.Error(), "no EC2 IMDS role found"):
		// The last place that the SDK looks in. It gives this error no type.
		return aws.Credentials{}, bucket.NoCredentials("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return aws.Credentials{}, bucket.TokenError(err, refusal.Refusal, "check the role and its trust policy")
}
