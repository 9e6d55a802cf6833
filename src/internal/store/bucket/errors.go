package bucket

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/store"
)

// A response from something else than the store must not be taken for an empty or a whole listing.
var (
	ErrNoListing      = store.Permanent(errors.New("the response is not a listing; check the endpoint"))
	ErrEndlessListing = store.Permanent(errors.New("the listing gives the same page again; check any proxy in front of the store"))
)

// RemedyArchived is the advice for an object that cannot be read because it is in an archive tier.
var RemedyArchived = store.ErrCold.Error()

// Refusal is an error response from a store or an identity service. It is zero if there was no such response.
type Refusal struct {
	Status        int
	Code, Message string
}

// Retryable reports whether another attempt may succeed, going by the status alone.
func (a Refusal) Retryable() bool {
	switch a.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusInsufficientStorage:
		return false
	}
	return a.Status < 300 || a.Status >= 499 || a.Status == http.StatusTemporaryRedirect
}

// IsDenial reports a refusal for lack of credentials or permission.
func (a Refusal) IsDenial() bool {
	return a.Status == http.StatusForbidden || a.Status == http.StatusUnauthorized
}

// GeneralRemedy returns the advice for the responses that mean the same in every store.
func (a Refusal) GeneralRemedy(retryable bool) string {
	switch {
	case a.Status == http.StatusRequestEntityTooLarge:
		return "let the store and its proxy take requests of 17 MiB"
	case a.Status == http.StatusInsufficientStorage:
		return "make room in the store or keep fewer backups"
	case retryable:
		return "check the health of the store"
	}
	return ""
}

// String leaves out request ids, so that the same fault gives the same message.
func (a Refusal) String() string {
	code := a.Code
	if code == "" || code == "UnknownError" {
		code = fmt.Sprintf("HTTP %d", a.Status)
	}
	message := strings.TrimRight(strings.Join(strings.Fields(a.Message), " "), ".")
	if message == "" || message == a.Code {
		return code
	}
	return fmt.Sprintf("%s: %.400s", code, message)
}

// CredentialsError keeps an answer of the identity service from being read as one of the store.
type CredentialsError struct{ Err error }

func (e CredentialsError) Error() string { return e.Err.Error() }

func (e CredentialsError) Unwrap() error { return e.Err }

// NoCredentials is the error for a store that found none. keys says what the user can give.
func NoCredentials(keys string) error {
	return CredentialsError{store.Permanent(fmt.Errorf("no credentials found; give %s, or set up workload identity", keys))}
}

// TokenError explains why an identity service gave no credentials. a is zero if it did not answer.
func TokenError(err error, a Refusal, remedy string) error {
	switch {
	case a.Status == 0:
		err = fmt.Errorf("get credentials: %w", explainNetwork(err, "the address of the identity service"))
	case a.Retryable():
		err = fmt.Errorf("get credentials: %s", a)
	default:
		err = store.Permanent(fmt.Errorf("get credentials: %s; %s", a, remedy))
	}
	return CredentialsError{err}
}

// Answer is a Refusal as one store means it.
type Answer interface {
	fmt.Stringer
	Answered() bool
	Retryable() bool
	Remedy() string
}

// Answered is false for the zero Refusal.
func (a Refusal) Answered() bool { return a.Status != 0 }

// Explain replaces a request's error with the place, the store's own words and a remedy. A refusal is Permanent unless
// it is retryable. addressHint is what to check if the host's name is wrong.
func (l Location) Explain(err error, a Answer, addressHint string) error {
	missing, lacksCredentials := errors.AsType[CredentialsError](err)
	switch {
	case err == nil:
		return nil
	case a.Answered() && a.Retryable():
		return fmt.Errorf("%s: %s; %s", l.place(), a, a.Remedy())
	case a.Answered() && a.Remedy() == RemedyArchived:
		return store.Permanent(fmt.Errorf("%s: %s; %w", l.place(), a, store.ErrCold))
	case a.Answered():
		return store.Permanent(fmt.Errorf("%s: %s; %s", l.place(), a, a.Remedy()))
	case lacksCredentials:
		return fmt.Errorf("%s: %w", l.place(), missing)
	}
	return fmt.Errorf("%s: %w", l.place(), explainNetwork(err, addressHint))
}

// OAuthRefusal reads the error of an OAuth 2.0 token endpoint.
func OAuthRefusal(status int, body []byte) Refusal {
	var document struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}
	if json.Unmarshal(body, &document) != nil {
		return Refusal{Status: status, Message: string(body)}
	}
	// Entra ID appends ids and the time.
	description, _, _ := strings.Cut(document.Description, "Trace ID:")
	return Refusal{status, document.Code, description}
}
