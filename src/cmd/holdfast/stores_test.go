package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

// clouds each give a shell the keys of an emulator, and return a repository in it.
var clouds = map[string]func(*shell) (repo string, flags []string){
	"GCS": func(s *shell) (string, []string) {
		gcs := testenv.SharedGCS(s.t)
		s.env = append(s.env, gcs.Env()...)
		return "gs://" + gcs.CreateBucket(s.t) + "/orders", nil
	},
	"Azure": func(s *shell) (string, []string) {
		azure := testenv.SharedAzure(s.t)
		s.env = append(s.env, azure.Env()...)
		return "azblob://" + azure.CreateContainer(s.t) + "/orders", nil
	},
	"a fussy S3": func(s *shell) (string, []string) {
		s3, ca := testenv.SharedS3(s.t), testenv.NewCA(s.t)
		s.env = append(s.env, s3.Env()...)
		return "s3://" + s3.CreateBucket(s.t) + "/orders", []string{"--endpoint", fussyS3(s.t, s3, ca), "--path-style", "--store-ca", ca.File}
	},
}

func TestABackupsWholeLifeInEachCloud(t *testing.T) {
	t.Parallel()
	for name, prepare := range clouds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			repo, flags := prepare(s)
			run := func(args ...string) string { return s.run(append(args, flags...)...) }
			list := func() []output.Backup { return decode[[]output.Backup](t, run("list", "--from", repo, "-o", "json")) }

			s.backUp(repo, flags...)
			s.pg.Exec(t, s.db, "UPDATE orders SET note = 'newer' WHERE id = 1")
			newest := s.backUp(repo+"/", flags...)
			assert.Len(t, list(), 2)
			assert.Contains(t, run("verify", "--from", repo), "Verified")

			run("prune", "--from", repo, "--retention", "1")
			left := list()
			require.Len(t, left, 1)
			assert.Equal(t, newest, left[0].ID)

			run("restore", "--from", repo, "--target", s.pg.URL(s.db+"_copy"))
			s.requireSame(s.db + "_copy")
		})
	}
}

// fussyS3 returns an endpoint that has a private CA and rejects the AWS SDK's newer checksums.
func fussyS3(t *testing.T, s3 *testenv.S3, ca *testenv.CA) string {
	target, err := url.Parse(s3.Endpoint)
	require.NoError(t, err)
	next := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if headers := strings.ToLower(fmt.Sprint(r.Header)); strings.Contains(headers, "checksum") || strings.Contains(headers, "aws-chunked") {
			w.WriteHeader(http.StatusNotImplemented)
			return
		}
		next.ServeHTTP(w, r)
	}))
	front.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue(t, "s3", "127.0.0.1").Certificate}}
	front.StartTLS()
	t.Cleanup(front.Close)
	return front.URL
}

// The examples run with the test's own keys, buckets and addresses.
func TestTheExamplesOnTheStoresPageWork(t *testing.T) {
	t.Parallel()
	s, gcs, azure, s3 := newShell(t), testenv.SharedGCS(t), testenv.SharedAzure(t), testenv.SharedS3(t)
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "reference", "stores.md"))
	require.NoError(t, err)
	ours := strings.NewReplacer(
		"s3://backups", "s3://"+s3.CreateBucket(t), "https://s3.example.com", s3.Endpoint,
		"ID=...", "ID="+s3.AccessKey, "ACCESS_KEY=...", "ACCESS_KEY="+s3.SecretKey,
		"gs://backups", "gs://"+gcs.CreateBucket(t),
		"azblob://backups", "azblob://"+azure.CreateContainer(t), "myaccount", azure.Account, "STORAGE_KEY=...", "STORAGE_KEY="+azure.Key,
	)
	examples := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, examples, 3)
	for _, example := range examples {
		script := `holdfast() { "$0" "$@" -o json; }; ` + ours.Replace(example[1])
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script, s.command().Path)
		cmd.Env = append(append(gcs.Env(), "AZURE_STORAGE_SERVICE_ENDPOINT="+azure.Endpoint), s.env...)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s\n%s", example[1], out)
		assert.JSONEq(t, "[]", string(out))
	}
}
