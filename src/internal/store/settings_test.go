package store_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/backends"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestKeysAreFoundUnderTheirUsualNames(t *testing.T) {
	t.Parallel()
	server, config := testenv.SharedS3(t), newS3Bucket(t)
	for id, key := range map[string]string{
		"ACCESS_KEY_ID": "ACCESS_SECRET_KEY", "accessKeyId": "secretAccessKey", "accesskey": "secretkey",
		"aws_access_key_id": "aws_secret_access_key", "access-key-id": "secret-access-key",
	} {
		config.Credentials = map[string]string{id: server.AccessKey + "\r\n", key: " " + server.SecretKey + "\n"}
		roundTrip(t, open(t, config), small)
	}
}

func TestTheSDKsVariablesAreEnough(t *testing.T) {
	for _, entry := range testenv.SharedS3(t).Env() {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	roundTrip(t, open(t, store.Config{URL: newS3Bucket(t).URL}), small)
}

// Every request here goes to the test's own server, as the proxy; no name is looked up.
func TestSettingsDecideWhereARequestGoes(t *testing.T) {
	requests := make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			requests <- r.Host + r.URL.Path + " " + strings.Split(r.Header.Get("Authorization"), "/")[2]
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	defer proxy.Close()
	for name, c := range map[string]struct {
		config store.Config
		env    map[string]string
		want   string
	}{
		"defaults": {store.Config{URL: "s3://bucket/a//b/", Endpoint: "http://s3.test/"}, nil, "bucket.s3.test/a/b/key us-east-1"},
		"fields": {
			store.Config{URL: "s3://bucket?endpoint=http://no.test&region=no", Endpoint: "http://s3.test", Region: "here",
				PathStyle: true},
			nil, "s3.test/bucket/key here",
		},
		"query": {
			store.Config{URL: "s3://bucket/a?endpoint=http://s3.test&region=here&pathStyle=true"},
			map[string]string{"AWS_ENDPOINT_URL": "http://no.test", "AWS_REGION": "no"}, "s3.test/bucket/a/key here",
		},
		"variables": {
			store.Config{URL: "s3://bucket"},
			map[string]string{"AWS_ENDPOINT_URL_S3": "http://s3.test", "AWS_DEFAULT_REGION": "here",
				"AWS_S3_FORCE_PATH_STYLE": "true"},
			"s3.test/bucket/key here",
		},
		"a Service": {store.Config{URL: "s3://bucket", Endpoint: "http://s3.ns.svc.test:9000"}, nil,
			"s3.ns.svc.test:9000/bucket/key us-east-1"},
		"a region in the host": {
			store.Config{URL: "s3://bucket", Endpoint: "http://s3.fr-par.cloud.test"}, nil,
			"bucket.s3.fr-par.cloud.test/key fr-par",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HTTP_PROXY", proxy.URL)
			t.Setenv("HTTPS_PROXY", proxy.URL)
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			c.config.Credentials = map[string]string{"accessKey": "id", "secretKey": "key"}
			require.NoError(t, open(t, c.config).Delete(t.Context(), "key"))
			assert.Equal(t, c.want, <-requests)
		})
	}
}

func TestBadSettingsAreRefusedWithoutShowingASecret(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		config store.Config
		want   string
	}{
		{store.Config{}, "no store is named"},
		{store.Config{URL: "ftp://me:hunter2@host/x"}, "ftp:// is not supported"},
		{store.Config{URL: "file://relative/path"}, "file:///absolute/path"},
		{store.Config{URL: "s3:/bucket"}, "s3://bucket/prefix"},
		{store.Config{URL: "s3://id:hunter2@bucket"}, "s3://bucket/prefix"},
		{store.Config{URL: "s3://minio:9000/bucket"}, "give an endpoint"},
		{store.Config{URL: "s3://bucket/a/../b"}, `".."`},
		{store.Config{URL: "s3://bucket?secret=hunter2"}, `parameter "secret"`},
		{store.Config{URL: "s3://bucket?pathStyle=maybe"}, "true or false"},
		{store.Config{URL: "s3://bucket", Endpoint: "https://id:hunter2@s3.test"}, "endpoint is not of the form"},
		{store.Config{URL: "s3://bucket", CA: []byte("hunter2")}, "no PEM certificate"},
		{store.Config{URL: "gs:bucket"}, "gs://bucket/prefix"},
		{store.Config{URL: "gs://bucket", Region: "eu"}, "a region applies to s3:// only"},
		{store.Config{URL: "azblob://container", PathStyle: true}, "path style applies to s3:// only"},
		{store.Config{URL: "azblob://container?sig=hunter2"}, "takes account and endpoint"},
		{store.Config{URL: "azblob://container"}, "no storage account is named"},
		{store.Config{URL: "azblob://container", Endpoint: "http://azurite/account"}, "needs an https:// endpoint"},
		{store.Config{URL: "bucket/prefix", Region: "eu"}, "a directory has no endpoint, region or path style"},
	} {
		_, err := backends.Open(t.Context(), c.config)
		require.ErrorContains(t, err, c.want)
		assert.Equal(t, fault.InvalidInput, fault.Of(err))
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestASecretWithoutKeysIsDescribedByItsKeyNames(t *testing.T) {
	t.Parallel()
	_, err := backends.Open(t.Context(),
		store.Config{URL: "s3://bucket", Credentials: map[string]string{"accessKey": "id", "pass": "hunter2"}})
	assert.Equal(t, fault.SecretInvalid, fault.Of(err))
	assert.EqualError(t, err, "the store's Secret needs values for AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; "+
		"its keys: accessKey, pass")
}
