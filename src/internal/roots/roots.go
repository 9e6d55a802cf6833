// Package roots gives Holdfast Mozilla's certificate authorities on a system that has no bundle of its
// own, as the stock postgres image has none.
package roots

import (
	"crypto/x509"
	"os"
	"runtime"
	"strings"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// bundles are where the usual systems keep theirs.
var bundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/tls/cacert.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// systemFile returns the system's bundle, or "".
func systemFile() string {
	for _, path := range append([]string{os.Getenv("SSL_CERT_FILE")}, bundles...) {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// Install makes the built-in roots those of the process, unless the system has its own. Call it once.
//
// Go's fallback is not enough, as it yields to any one certificate in /etc/ssl/certs. Debian's PostgreSQL
// packages leave a self-signed one there, ssl-cert-snakeoil.pem.
func Install() {
	if runtime.GOOS != "linux" || os.Getenv("SSL_CERT_DIR") != "" || systemFile() != "" {
		return
	}
	_ = os.Setenv("GODEBUG", strings.TrimPrefix(os.Getenv("GODEBUG")+",x509usefallbackroots=1", ",")) // the name and value are valid
	x509.SetFallbackRoots(builtIn())
}

func builtIn() *x509.CertPool {
	pool := x509.NewCertPool()
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil {
			pool.AddCertWithConstraint(certificate, root.Constraint)
		}
	}
	return pool
}
