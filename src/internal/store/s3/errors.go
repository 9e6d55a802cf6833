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

// s3Answer is a store's refusal. It is zero for an error that is none.
type s3Answer struct {
	bucket.Refusal
	region string
}

var noSuchBucket = s3Answer{Refusal: bucket.Refusal{Status: http.StatusNotFound, Code: "NoSuchBucket"}}

// s3Suspect is what to check when a name is wrong.
const s3Suspect = "the endpoint, and whether it needs path style"

func s3AnswerOf(err error) s3Answer {
	var refusal s3Answer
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

func (a s3Answer) Retryable() bool {
	switch a.Code {
	case "RequestTimeout", "SlowDown", "Throttling", "ThrottlingException", "OperationAborted", "ConditionalRequestConflict",
		"BadDigest", "IncompleteBody", "XAmzContentSHA256Mismatch", "InvalidPart", "NoSuchUpload",
		"ExpiredToken", "IDPCommunicationError":
		return true
	}
	return a.Refusal.Retryable()
}

func (a s3Answer) remedy() string {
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
	return cmp.Or(a.GeneralRemedy(a.Retryable()), "check "+s3Suspect)
}

// explain replaces the SDK's long chain with the place, the store's own words and a remedy.
func (s *s3Store) explain(err error) error {
	if err == nil {
		return nil
	}
	if refusal := s3AnswerOf(err); refusal.Status != 0 {
		return s.explainAnswer(refusal)
	}
	return s.ExplainUnanswered(err, s3Suspect)
}

func (s *s3Store) explainAnswer(a s3Answer) error {
	return s.ExplainRefusal(a.Refusal, a.remedy(), a.Retryable())
}

// explainedCredentials says tersely why the SDK has no credentials.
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
	refusal := s3AnswerOf(err)
	switch {
	case c.worked.Load() || ctx.Err() != nil || refusal.Retryable() && refusal.Status != 0:
		refusal = s3Answer{}
	case strings.Contains(err.Error(), "no EC2 IMDS role found"):
		// The last place that the SDK looks in. It gives this error no type.
		return aws.Credentials{}, bucket.NoCredentials("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return aws.Credentials{}, bucket.TokenError(err, refusal.Refusal, "check the role and its trust policy")
}
