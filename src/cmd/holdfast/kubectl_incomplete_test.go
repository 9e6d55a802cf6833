package main

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

const incompleteBackupResource = `{"apiVersion": "holdfast.dev/v1alpha1", "kind": "DatabaseBackup",
	"metadata": {"namespace": "default", "name": "orders"},
	"status": {
		"verdict": {"backupID": "b1", "reason": "Incomplete"},
		"warnings": [{"reason": "ScratchDiffers", "message": "no pgaudit"}],
		"conditions": [{"type": "Degraded", "status": "True", "reason": "Incomplete", "message": "view public.v"}]}}`

func askOfIncompleteBackup(t *testing.T, line string) result {
	t.Helper()
	apiServer := http.NewServeMux()
	const path = "/apis/holdfast.dev/v1alpha1/namespaces/default/databasebackups/orders"
	apiServer.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, incompleteBackupResource)
	})
	return askPluginOf(t, apiServer, "kubectl-holdfast", line)
}

func TestStatusShowsAnIncompleteBackupAndItsWarnings(t *testing.T) {
	t.Parallel()
	r := askOfIncompleteBackup(t, "status orders")
	assert.Equal(t, 15, r.code, r.stderr)
	assert.Contains(t, r.stdout, "DatabaseBackup default/orders: incomplete\n")
	assert.Contains(t, r.stdout, "  Problem:        view public.v (Incomplete)\n  Warning:        no pgaudit (ScratchDiffers)\n")
}

func TestOnlyKeepGoingPutsOnErrorInTheManifest(t *testing.T) {
	t.Parallel()
	assert.Contains(t, askOfIncompleteBackup(t, "restore orders --dry-run --keep-going").stdout, "onError: Continue")
	assert.NotContains(t, askOfIncompleteBackup(t, "restore orders --dry-run").stdout, "onError")
}
