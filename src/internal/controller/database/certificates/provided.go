package certificates

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Accept returns the certificate in the data of a user's Secret and its authorities, or why servers cannot use it.
func Accept(data map[string][]byte, hosts []string, now time.Time) (pair KeyPair, authorities []byte, err error) {
	files := map[string][]byte{}
	for _, key := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey, controller.CAKey} {
		if files[key] = []byte(endpoint.PlainText(string(data[key]))); len(files[key]) == 0 {
			return pair, nil, fmt.Errorf("it has no %s", key)
		}
	}
	pair, authorities = KeyPair{files[corev1.TLSCertKey], files[corev1.TLSPrivateKeyKey]}, unexpired(files[controller.CAKey], now)
	if len(authorities) == 0 {
		return pair, nil, errors.New("its ca.crt has no certificate in PEM that is still valid")
	}
	return pair, authorities, pair.Verify(authorities, hosts, now)
}

// Verify returns why a client that trusts those authorities would refuse the certificate for one of the hosts.
func (p KeyPair) Verify(authorities []byte, hosts []string, now time.Time) error {
	pair, err := p.parse()
	if err != nil {
		return err
	}
	if lacking := seq.Filter(hosts, func(host string) bool { return pair.Leaf.VerifyHostname(host) != nil }); len(lacking) > 0 {
		return fmt.Errorf("it is not valid for %s", strings.Join(lacking, ", "))
	}
	if now.Before(pair.Leaf.NotBefore) || now.After(pair.Leaf.NotAfter) { // The error of package x509 has the present time.
		return fmt.Errorf("it is valid only from %s to %s", pair.Leaf.NotBefore.Format(time.RFC3339), pair.Leaf.NotAfter.Format(time.RFC3339))
	}
	chains, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: Pool(authorities), Intermediates: Pool(p.Certificates), CurrentTime: now})
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("the certificate of %q in its chain is not valid now", invalid.Cert.Subject)
	}
	// OpenSSL, unlike Go, trusts no chain that ends at an intermediate authority.
	if err == nil && !slices.ContainsFunc(chains, endsAtRoot) {
		return errors.New("its ca.crt lacks the root authority, without which replicas would not trust it")
	}
	return err
}

func endsAtRoot(chain []*x509.Certificate) bool {
	last := chain[len(chain)-1]
	return bytes.Equal(last.RawSubject, last.RawIssuer)
}

// IsOwn says whether a Database's own authority has issued the certificate.
func (p KeyPair) IsOwn() bool {
	pair, err := p.parse()
	return err == nil && slices.Equal(pair.Leaf.Issuer.Organization, []string{organization})
}

// Join returns a bundle with those of the further certificates that it lacks.
func Join(bundle, further []byte) []byte {
	for block, rest := pem.Decode(further); block != nil; block, rest = pem.Decode(rest) {
		if encoded := pem.EncodeToMemory(block); !bytes.Contains(bundle, encoded) {
			bundle = slices.Concat(bundle, encoded)
		}
	}
	return bundle
}
