package azure

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

// addressHint says what to check when the host is not the expected one.
const addressHint = "the account's name and the endpoint"

type apiRefusal struct{ bucket.Refusal }

func refusalOf(err error) apiRefusal {
	refusal, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return apiRefusal{}
	}
	var document struct{ Code, Message string }
	if body, err := runtime.Payload(refusal.RawResponse); err == nil {
		_ = xml.Unmarshal(body, &document)
	}
	// The request's id and the time follow.
	message, _, _ := strings.Cut(document.Message, "RequestId:")
	return apiRefusal{bucket.Refusal{Status: refusal.StatusCode, Code: cmp.Or(refusal.ErrorCode, document.Code), Message: message}}
}

func (a apiRefusal) Retryable() bool {
	return a.Code == "Md5Mismatch" || a.Code == "InvalidBlockList" || a.Refusal.Retryable()
}

func (a apiRefusal) Remedy() string {
	switch a.Code {
	case "ContainerNotFound":
		return "create the container, or check its name and the account"
	case "BlobImmutableDueToPolicy", "BlobImmutableDueToLegalHold":
		return "keep backups for as long as the container's immutability policy does"
	case "BlobArchived", "BlobBeingRehydrated":
		return bucket.RemedyArchived
	case "SnapshotsPresent":
		return "delete the blob's snapshots"
	}
	if a.IsDenial() {
		return "check the key, token or role, the clock, and the account's network rules"
	}
	return cmp.Or(a.GeneralRemedy(a.Retryable()), "check "+addressHint)
}

// explain replaces the SDK's dump of the exchange with the place, the store's own words and a remedy.
func (s *azureStore) explain(err error) error { return s.Explain(err, refusalOf(err), addressHint) }

// explainedCredential gives a short reason when the SDK has no token.
type explainedCredential struct {
	chain  azcore.TokenCredential
	worked atomic.Bool
}

func (i *explainedCredential) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := i.chain.GetToken(ctx, options)
	if err == nil {
		i.worked.Store(true)
		return token, nil
	}
	var refusal bucket.Refusal
	failure, tried := errors.AsType[*azidentity.AuthenticationFailedError](err)
	switch {
	case i.worked.Load() || ctx.Err() != nil:
	case !tried:
		return token, bucket.NoCredentials("an account key, a SAS token or a connection string")
	case failure.RawResponse != nil:
		body, _ := runtime.Payload(failure.RawResponse)
		refusal = bucket.OAuthRefusal(failure.RawResponse.StatusCode, body)
	}
	return token, bucket.TokenError(err, refusal, "check the identity and its federated credential")
}
