package store_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

const podToken, accessToken = "token-of-the-pod", "token-for-the-store"

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// stayOnLoopback sends a request for any other address to a closed port, and hides the user's files.
func stayOnLoopback(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://127.0.0.1:1")
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	t.Setenv("HOME", t.TempDir())
}

// identityService serves OAuth 2.0 tokens for an assertion, until told to refuse.
type identityService struct {
	url     string
	refuses atomic.Bool
}

func newIdentityService(t *testing.T, ca *testenv.CA, field, want string) *identityService {
	s := &identityService{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case strings.HasSuffix(r.URL.Path, "openid-configuration"):
			_, _ = fmt.Fprintf(w, `{"authorization_endpoint": "%[1]s/authorize", "token_endpoint": "%[1]s/token", "issuer": "%[1]s/v2.0"}`,
				"https://"+r.Host+"/tenant")
		case s.refuses.Load() || !strings.HasPrefix(r.FormValue(field), want):
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, `{"error": "invalid_grant", "error_description": "Not trusted."}`)
		default:
			_, _ = fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, accessToken)
		}
	}))
	t.Cleanup(server.Close)
	s.url = serveTLS(t, server, ca)
	return s
}

// demandingToken puts a check of the token, which the emulators cannot do, in front of a store.
func demandingToken(t *testing.T, config store.Config, ca *testenv.CA, sas string) store.Config {
	config.CA, config.Credentials = ca.PEM, nil
	config.Endpoint = serveTLS(t, newProxy(t, config.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Authorization") != "Bearer "+accessToken {
			refuse(w, r, http.StatusForbidden, "NoToken", "")
			return
		}
		r.Header.Del("Authorization")
		r.URL.RawQuery = strings.Trim(r.URL.RawQuery+"&"+sas, "&")
		next.ServeHTTP(w, r)
	}), ca)
	return config
}

func assertFailsAtOnce(t *testing.T, config store.Config, message string) {
	t.Helper()
	for _, err := range everyOperation(t, open(t, config), "run", "key") {
		require.ErrorContains(t, err, message)
		assert.Equal(t, fault.StoreFailed, fault.Of(err))
		assert.NotRegexp(t, "attempt|\n|RequestId|hunter2|"+podToken, err.Error())
	}
}

func TestAWSWebIdentityNeedsNoKeys(t *testing.T) {
	config, server := newS3Bucket(t), testenv.SharedS3(t)
	stayOnLoopback(t)
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("WebIdentityToken") != podToken {
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w,
				"<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not trusted</Message></Error></ErrorResponse>")
			return
		}
		_, _ = fmt.Fprintf(w, "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>"+
			"<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken/><Expiration>2100-01-01T00:00:00Z</Expiration>"+
			"</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>", server.AccessKey, server.SecretKey)
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/backups")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", fileWith(t, podToken))
	config.Credentials = nil
	roundTrip(t, open(t, config), small)

	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", fileWith(t, "hunter2"))
	assertFailsAtOnce(t, config, "get credentials: AccessDenied: Not trusted; check the role")
}

func TestEKSPodIdentityNeedsNoKeys(t *testing.T) {
	config, server := newS3Bucket(t), testenv.SharedS3(t)
	stayOnLoopback(t)
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != podToken {
			http.Error(w, "Not trusted", http.StatusForbidden)
			return
		}
		_, _ = fmt.Fprintf(w, `{"AccessKeyId": %q, "SecretAccessKey": %q, "Expiration": "2100-01-01T00:00:00Z"}`,
			server.AccessKey, server.SecretKey)
	}))
	defer agent.Close()
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.URL)
	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", fileWith(t, podToken))
	config.Credentials = nil
	roundTrip(t, open(t, config), small)

	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", fileWith(t, "hunter2"))
	_, err := open(t, config).List(t.Context(), "")
	require.ErrorContains(t, err, "Not trusted")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestGoogleWorkloadIdentityFederationNeedsNoKey(t *testing.T) {
	ca := testenv.NewCA(t)
	config, sts := demandingToken(t, newGCSBucket(t), ca, ""), newIdentityService(t, ca, "subject_token", podToken)
	stayOnLoopback(t)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", fileWith(t, fmt.Sprintf(`{"type": "external_account", "audience": "pool",
		"subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "token_url": %q, "credential_source": {"file": %q}}`,
		sts.url, fileWith(t, podToken))))
	roundTrip(t, open(t, config), small)

	sts.refuses.Store(true)
	assertFailsAtOnce(t, config, "get credentials: invalid_grant: Not trusted; check")
}

func TestGKEWorkloadIdentityNeedsNoKeyAndMayBeLate(t *testing.T) {
	config := demandingToken(t, newGCSBucket(t), testenv.NewCA(t), "")
	stayOnLoopback(t)
	var asked atomic.Bool
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/token") && !asked.Swap(true) {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, accessToken)
	}))
	defer metadata.Close()
	t.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())
	roundTrip(t, open(t, config), small)
}

func TestAServiceAccountsKeyIsFoundUnderAnyName(t *testing.T) {
	ca := testenv.NewCA(t)
	config, service := demandingToken(t, newGCSBucket(t), ca, ""), newIdentityService(t, ca, "assertion", "ey")
	stayOnLoopback(t)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	file, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "backups@project.test", "token_uri": service.url,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	require.NoError(t, err)
	for _, name := range []string{"key.json", "gcsCredentials"} {
		config.Credentials = map[string]string{name: "\ufeff" + string(file) + "\r\n", "project": "other"}
		roundTrip(t, open(t, config), small)
	}
	service.refuses.Store(true)
	assertFailsAtOnce(t, config, "get credentials: invalid_grant: Not trusted; check")
}

func TestAzureWorkloadIdentityNeedsNoKey(t *testing.T) {
	ca, server := testenv.NewCA(t), testenv.SharedAzure(t)
	config, entra := demandingToken(t, newAzureContainer(t), ca, server.SAS), newIdentityService(t, ca, "client_assertion",
		podToken)
	config.Endpoint += "/" + server.Account
	stayOnLoopback(t)
	assertFailsAtOnce(t, config, "no credentials found")

	t.Setenv("AZURE_TOKEN_CREDENTIALS", "WorkloadIdentityCredential")
	t.Setenv("AZURE_AUTHORITY_HOST", entra.url)
	t.Setenv("AZURE_TENANT_ID", "tenant")
	t.Setenv("AZURE_CLIENT_ID", "client")
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", fileWith(t, podToken))
	roundTrip(t, open(t, config), small)

	entra.refuses.Store(true)
	assertFailsAtOnce(t, config, "get credentials: invalid_grant: Not trusted; check")
}

func TestAzureTakesAKeyASASOrAConnectionString(t *testing.T) {
	t.Parallel()
	server, config := testenv.SharedAzure(t), newAzureContainer(t)
	for _, config.Credentials = range []map[string]string{
		{"azurestorageaccountname": server.Account + "\n", "azurestorageaccountkey": server.Key + "\r\n"},
		{"accountKey": server.Key},
		{"AZURE_STORAGE_SAS_TOKEN": "?" + server.SAS + "\n"},
	} {
		roundTrip(t, open(t, config), small)
	}
	for _, text := range []string{server.ConnectionString() + "\n",
		"BlobEndpoint=" + server.Endpoint + "/;SharedAccessSignature=" + server.SAS} {
		roundTrip(t, open(t, store.Config{URL: config.URL, Credentials: map[string]string{"connectionString": text}}), small)
	}
	for _, config.Credentials = range []map[string]string{{"accountKey": "hunter2+"},
		{"sasToken": strings.Replace(server.SAS, "sig=", "sig=hunter2", 1)}} {
		assertFailsAtOnce(t, config, "check the key, token or role")
	}
}

// Nothing leaves the machine: the proxy is a closed port, and the error tells where the request was for.
func TestSettingsDecideTheEndpointOfGCSAndAzure(t *testing.T) {
	stayOnLoopback(t)
	t.Setenv("AZURE_STORAGE_ACCOUNT", "ambient")
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", "sv=1&sig=hunter2")
	for want, config := range map[string]store.Config{
		"https://ambient.blob.core.windows.net": {URL: "azblob://c"},
		"https://query.blob.core.windows.net":   {URL: "azblob://c?account=query"},
		"http://azurite:10000/ambient":          {URL: "azblob://c?endpoint=http://azurite:10000"},
		"https://own.blob.cloud.test": {
			URL: "azblob://c", Credentials: map[string]string{"connectionString": "AccountName=own;AccountKey=hunter2+;EndpointSuffix=cloud.test"},
		},
		"http://gcs.test": {URL: "gs://b?endpoint=http://gcs.test/storage/v1/"},
	} {
		_, err := open(t, config).List(t.Context(), "")
		require.ErrorContains(t, err, " at "+want+": proxyconnect")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAnUnusableSecretForGCSOrAzureShowsNoValue(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		url, want string
		keys      map[string]string
	}{
		{"gs://b", "JSON key, under any name; its keys: key.json", map[string]string{"key.json": "hunter2"}},
		{"gs://b", "private_key in PEM", map[string]string{"k": `{"type": "service_account", "private_key": "hunter2"}`}},
		{"azblob://c", "its keys: account, pass", map[string]string{"account": "abc", "pass": "hunter2"}},
		{"azblob://c", "not base64", map[string]string{"account": "abc", "key": "hunter2!"}},
		{"azblob://c", "sig=", map[string]string{"account": "abc", "sasToken": "hunter2"}},
		{"azblob://c", "neither AccountKey nor", map[string]string{"connectionString": "hunter2"}},
	} {
		_, err := backends.Open(t.Context(), store.Config{URL: c.url, Credentials: c.keys})
		require.ErrorContains(t, err, c.want)
		assert.Equal(t, fault.SecretInvalid, fault.Of(err))
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
