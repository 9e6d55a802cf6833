package gcs

import (
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/oauth2/jwt"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

const (
	defaultEndpoint = "https://storage.googleapis.com"
	// oauthScope is the one that impersonation needs too. Roles limit what a token can do.
	oauthScope = "https://www.googleapis.com/auth/cloud-platform"
)

// Open returns the store for a gs:// URL.
func Open(ctx context.Context, config store.Config) (store.Store, error) {
	root, emulated, err := resolveLocation(config)
	if err != nil {
		return nil, err
	}
	transport, err := bucket.NewTransport(config.CA)
	if err != nil {
		return nil, err
	}
	s := &gcsStore{Location: root, Connections: bucket.Connections{Transport: transport}, client: bucket.StoreClient(transport)}
	// A token source keeps its context for every renewal.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, bucket.IdentityClient(transport))
	if config.Credentials != nil {
		account, err := serviceAccount(config.Credentials)
		if err != nil {
			return nil, err
		}
		tokens := account.TokenSource(ctx)
		s.identity = func() (oauth2.TokenSource, error) { return tokens, nil }
	} else if !emulated {
		s.identity = sync.OnceValues(func() (oauth2.TokenSource, error) { return defaultTokens(ctx) })
	}
	return s, nil
}

// resolveLocation takes plain HTTP for an emulator, which must not be sent the machine's own token.
func resolveLocation(config store.Config) (root bucket.Location, emulated bool, err error) {
	root, query, err := bucket.ParseURL(config.URL, "gs://bucket/prefix")
	if err == nil {
		err = root.RejectS3Settings(config, query, "endpoint")
	}
	if err != nil {
		return root, false, err
	}
	endpoint := cmp.Or(strings.TrimSpace(config.Endpoint), query.Get("endpoint"))
	if host := strings.TrimSpace(os.Getenv("STORAGE_EMULATOR_HOST")); endpoint == "" && host != "" {
		if endpoint, emulated = host, true; !strings.Contains(host, "://") {
			endpoint = "http://" + host
		}
	}
	endpoint, err = bucket.CleanEndpoint(cmp.Or(endpoint, defaultEndpoint))
	root.Endpoint = strings.TrimSuffix(endpoint, "/storage/v1")
	return root, emulated || strings.HasPrefix(endpoint, "http://"), err
}

// serviceAccount finds a key file by its content, as Secrets hold it under many different names.
func serviceAccount(s bucket.Secret) (*jwt.Config, error) {
	var found *jwt.Config
	for _, value := range s {
		account, err := google.JWTConfigFromJSON([]byte(strings.TrimSpace(strings.TrimPrefix(value, "\ufeff"))), oauthScope)
		if err != nil {
			continue
		}
		if found != nil && string(found.PrivateKey) != string(account.PrivateKey) {
			return nil, fault.Errorf(fault.SecretInvalid,
				"the store's Secret holds more than one service account key; its keys: %s", s.KeyNames())
		}
		found = account
	}
	if found == nil {
		return nil, fault.Errorf(fault.SecretInvalid,
			"the store's Secret needs a service account's JSON key, under any name; its keys: %s", s.KeyNames())
	}
	if block, _ := pem.Decode(found.PrivateKey); block == nil || found.Email == "" {
		return nil, fault.Errorf(fault.SecretInvalid,
			"the service account key in the store's Secret needs client_email, and private_key in PEM")
	}
	return found, nil
}

func defaultTokens(ctx context.Context) (oauth2.TokenSource, error) {
	expectMetadataServer()
	found, err := google.FindDefaultCredentials(ctx, oauthScope)
	switch {
	case err == nil:
		return found.TokenSource, nil
	case strings.Contains(err.Error(), "could not find default credentials"):
		return nil, bucket.NoCredentials("a service account's key")
	}
	return nil, bucket.CredentialsError{Err: store.Permanent(fmt.Errorf("get credentials: %w", err))}
}

// expectMetadataServer tells Google's library, on Google's machines, that there is a metadata server.
// The library would probe once and keep the answer, and GKE's server may be late for a pod on a new
// node. Told so, it fails only the request for a token, which is made again.
func expectMetadataServer() {
	const variable, usualHost = "GCE_METADATA_HOST", "169.254.169.254"
	product, _ := os.ReadFile("/sys/class/dmi/id/product_name")
	if name := strings.TrimSpace(string(product)); os.Getenv(variable) == "" &&
		(name == "Google" || name == "Google Compute Engine") {
		_ = os.Setenv(variable, usualHost)
	}
}

// tokenProvider gives tokens. Its source is looked for on first use, as that may ask the network.
type tokenProvider func() (oauth2.TokenSource, error)

// token returns when ctx ends. A token source takes no context, so it runs in a goroutine.
func (find tokenProvider) token(ctx context.Context) (*oauth2.Token, error) {
	var token *oauth2.Token
	done := make(chan error, 1)
	go func() {
		source, err := find()
		if err == nil {
			if token, err = source.Token(); err != nil {
				err = bucket.TokenError(err, tokenRefusal(err),
					"check the service account's key, or the workload identity's binding")
			}
		}
		done <- err
	}()
	select {
	case err := <-done:
		return token, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// untypedRefusal is how the library reports a refused token exchange or impersonation.
var untypedRefusal = regexp.MustCompile(`(?s)status code (\d{3}): (.*)`)

func tokenRefusal(err error) bucket.Refusal {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response != nil {
		return bucket.OAuthRefusal(refusal.Response.StatusCode, refusal.Body)
	}
	if match := untypedRefusal.FindStringSubmatch(err.Error()); match != nil {
		status, _ := strconv.Atoi(match[1])
		return bucket.OAuthRefusal(status, []byte(match[2]))
	}
	return bucket.Refusal{}
}
