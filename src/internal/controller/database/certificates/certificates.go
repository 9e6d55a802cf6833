// Package certificates issues and renews the certificate authority and the server certificate of a Database, and
// checks a certificate that the user provides. It does no I/O.
package certificates

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	day = 24 * time.Hour

	authorityLifetime = 3650 * day
	// authorityRenewal is longer than leafLifetime, so that no certificate outlives its signer.
	authorityRenewal = 730 * day
	leafLifetime     = 365 * day
	leafRenewal      = 120 * day
	// overlap is how long clients have to learn of a new authority before a server relies on it.
	overlap = 30 * day
	// backdating allows for clocks that are behind.
	backdating = time.Hour

	certificateBlock = "CERTIFICATE"
	organization     = "Holdfast"
)

// KeyPair is in PEM. An authority's certificates are the one that signs, and then the earlier ones
// that are still trusted.
type KeyPair struct{ Certificates, Key []byte }

func (p KeyPair) parse() (tls.Certificate, error) { return tls.X509KeyPair(p.Certificates, p.Key) }

// RenewAuthority returns have, or a new authority if that is unusable or near its end. Certificates
// stay trusted until they expire.
func RenewAuthority(have KeyPair, name string, now time.Time) (KeyPair, error) {
	trusted := unexpired(have.Certificates, now)
	if pair, err := have.parse(); err == nil && pair.Leaf.IsCA && pair.Leaf.NotAfter.Sub(now) > authorityRenewal {
		return KeyPair{trusted, have.Key}, nil
	}
	next, err := issue(&x509.Certificate{
		Subject: pkix.Name{Organization: []string{organization},
			CommonName: name + " " + now.UTC().Format("20060102T150405")},
		NotBefore:             now.Add(-backdating),
		NotAfter:              now.Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}, nil)
	next.Certificates = append(next.Certificates, trusted...)
	return next, err
}

// RenewLeaf returns have, or a new certificate if that is not good for hosts or is near its end.
func RenewLeaf(have, authority KeyPair, hosts []string, now time.Time) (KeyPair, error) {
	signer, err := authority.parse()
	if err != nil {
		return KeyPair{}, fmt.Errorf("read the certificate authority: %w", err)
	}
	names := seq.Distinct(seq.Filter(hosts, func(host string) bool { return net.ParseIP(host) == nil }))
	addresses := seq.Filter(seq.Map(hosts, net.ParseIP), func(ip net.IP) bool { return ip != nil })
	if pair, err := have.parse(); err == nil && have.IsOwn() && slices.Equal(pair.Leaf.DNSNames, names) &&
		slices.EqualFunc(pair.Leaf.IPAddresses, addresses, net.IP.Equal) {
		_, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: Pool(authority.Certificates), CurrentTime: now})
		left := pair.Leaf.NotAfter.Sub(now)
		mayWait := now.Sub(signer.Leaf.NotBefore) < overlap && left > overlap
		if err == nil && (left > leafRenewal || mayWait) {
			return have, nil
		}
	}
	return issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: hosts[0]},
		DNSNames:    names,
		IPAddresses: addresses,
		NotBefore:   now.Add(-backdating),
		NotAfter:    now.Add(leafLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &signer)
}

// issue makes a key and its certificate, which signs itself if signer is nil.
func issue(template *x509.Certificate, signer *tls.Certificate) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, fmt.Errorf("generate a key: %w", err)
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return KeyPair{}, fmt.Errorf("sign a certificate: %w", err)
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return KeyPair{}, fmt.Errorf("encode a key: %w", err)
	}
	return KeyPair{
		Certificates: pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: certificate}),
		Key:          pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}),
	}, nil
}

func unexpired(bundle []byte, now time.Time) (kept []byte) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && now.Before(certificate.NotAfter) {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	return kept
}

func Pool(bundle []byte) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(bundle)
	return pool
}
