package gcs

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

// refusalError is an error response of Cloud Storage.
type refusalError struct{ bucket.Refusal }

func (r refusalError) Error() string { return r.String() }

func readRefusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	refusal := refusalError{bucket.Refusal{Status: response.StatusCode}}
	var document struct {
		Error struct {
			Message string
			Errors  []struct{ Reason string }
		}
	}
	if json.Unmarshal(body, &document) == nil {
		refusal.Message = document.Error.Message
		if len(document.Error.Errors) > 0 {
			refusal.Code = document.Error.Errors[0].Reason
		}
	} else if !strings.Contains(string(body), "<") {
		refusal.Message = string(body) // A download is refused in plain text.
	}
	return refusal
}

func refusalOf(err error) refusalError {
	refusal, _ := errors.AsType[refusalError](err)
	return refusal
}

func (r refusalError) Retryable() bool {
	switch r.Code {
	case "rateLimitExceeded", "userRateLimitExceeded", "conflict":
		return true
	}
	// An upload that was damaged on its way has no code of its own.
	return r.Refusal.Retryable() || r.Status == http.StatusBadRequest && strings.Contains(r.Message, "match calculated")
}

func (r refusalError) Remedy() string {
	switch {
	case r.Status == http.StatusNotFound:
		return "create the bucket, or check its name and the endpoint"
	case r.IsDenial() && !r.Retryable():
		return "check the service account, its roles on the bucket and any retention policy"
	}
	return cmp.Or(r.GeneralRemedy(r.Retryable()), "check the bucket's name and the endpoint")
}

// explain gives an error the place, the store's own words and a remedy.
func (s *gcsStore) explain(err error) error { return s.Explain(err, refusalOf(err), "the endpoint") }
