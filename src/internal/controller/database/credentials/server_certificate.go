package credentials

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/certificates"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/health"
)

const (
	certificateRefused = "CertificateRefused"
	// trustedSinceKey is in the authority's Secret, and says when an authority of the user's was last added there.
	trustedSinceKey = "trusted-since"
)

// provided is what became of the certificate that tls.secretName names.
type provided struct {
	// pair is nil unless the servers can use it, and refusal then says why.
	pair        *certificates.KeyPair
	authorities []byte
	refusal     error
	// usableAt is when all pods trust those authorities. awaited says that the servers wait for that.
	usableAt time.Time
	awaited  bool
}

// readProvided checks the user's certificate, and adds its authorities to those that the Database trusts.
func (s *Secrets) readProvided(ctx context.Context, authority secretData) error {
	name, secret := string(s.Spec.TLS.SecretName), &corev1.Secret{}
	if name == "" {
		return nil
	}
	exists, err := controller.Get(ctx, s.client.Live, s.Key(name), secret)
	if !exists {
		s.provided.refusal = errors.New("it does not exist")
		return err
	}
	hosts := append(s.requiredHosts(), s.Spec.TLS.ExtraNames...)
	if s.Spec.Pooler != nil {
		hosts = append(hosts, s.Host(s.Names().Pooler()))
	}
	pair, authorities, refusal := certificates.Accept(secret.Data, hosts, s.now)
	if s.provided.refusal = refusal; refusal != nil {
		return nil //nolint:nilerr // It is for the status to tell.
	}
	if joined := certificates.Join(s.authority.Certificates, authorities); len(joined) > len(s.authority.Certificates) {
		s.authority.Certificates, authority[trustedSinceKey] = joined, []byte(s.now.UTC().Format(time.RFC3339))
	}
	since, _ := time.Parse(time.RFC3339, string(authority[trustedSinceKey])) // without it, they have long been trusted
	s.provided = provided{pair: &pair, authorities: authorities, usableAt: since.Add(controller.MountRefreshTime)}
	return nil
}

// serverSecret returns the Secret that the members and the pooler mount.
func (s *Secrets) serverSecret(ctx context.Context, clusterDomain string) (*corev1.Secret, error) {
	have := &corev1.Secret{}
	if _, err := s.client.GetOwned(ctx, s.Cluster, s.Names().TLS(), have); err != nil {
		return nil, err
	}
	leaf, err := s.nextLeaf(certificates.KeyPair{Certificates: have.Data[corev1.TLSCertKey], Key: have.Data[corev1.TLSPrivateKeyKey]}, clusterDomain)
	return &corev1.Secret{ObjectMeta: s.Owner().ChildMeta(s.Names().TLS()), Type: corev1.SecretTypeTLS, Data: secretData{
		corev1.TLSCertKey: leaf.Certificates, corev1.TLSPrivateKeyKey: leaf.Key, controller.CAKey: s.authority.Certificates,
	}}, err
}

// nextLeaf keeps an earlier certificate of the user's while the present one is refused. Shortly before that expires it
// falls back on Holdfast's own, as replication and failover would stop without any.
func (s *Secrets) nextLeaf(have certificates.KeyPair, clusterDomain string) (certificates.KeyPair, error) {
	p := &s.provided
	if p.pair != nil {
		renewal := have.Verify(p.authorities, nil, s.now) == nil
		if p.awaited = len(have.Certificates) > 0 && !renewal && s.now.Before(p.usableAt); !p.awaited {
			return *p.pair, nil
		}
	}
	soon := s.now.Add(2 * controller.MountRefreshTime)
	if s.Spec.TLS.SecretName != "" && !have.IsOwn() && have.Verify(s.authority.Certificates, s.requiredHosts(), soon) == nil {
		return have, nil
	}
	return certificates.RenewLeaf(have, s.authority, s.hosts(clusterDomain), s.now)
}

// requiredHosts are the names that the operator, the replicas, the Jobs and the Secrets use.
func (s *Secrets) requiredHosts() []string {
	return []string{s.Host(s.Names().ReadWrite()), s.Host(s.Names().ReadOnly()), "*." + s.Domain()}
}

// hosts returns every name by which a member is reached, the shortest first.
func (s *Secrets) hosts(clusterDomain string) (hosts []string) {
	services := []string{s.Names().ReadWrite(), s.Names().ReadOnly(), "*." + s.Names().Members()}
	if s.Spec.Pooler != nil {
		services = append(services, s.Names().Pooler())
	}
	for _, service := range services {
		hosts = append(hosts, service, service+"."+s.Namespace, s.Host(service), s.Host(service)+"."+clusterDomain)
	}
	return append(hosts, s.Spec.TLS.ExtraNames...)
}

// Findings returns what is amiss with the Secrets, and what they wait for.
func (s *Secrets) Findings() (f health.Findings) {
	f.Problems = s.takenNames
	if name := s.Spec.TLS.SecretName; s.provided.refusal != nil {
		f.Problems = append(f.Problems, controller.Problemf(certificateRefused,
			"Secret %s cannot be used, so the servers keep their certificate: %v", name, s.provided.refusal))
	} else if s.provided.awaited {
		f.Work = append(f.Work, controller.Problemf("DistributingAuthority",
			"the servers present the certificate of Secret %s from %s on, when all pods trust its authority",
			name, s.provided.usableAt.Format(time.RFC3339)))
	}
	return f
}
