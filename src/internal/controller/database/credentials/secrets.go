// Package credentials keeps a Database's Secrets: its passwords, its certificates and the Secrets for applications.
package credentials

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/certificates"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/rotation"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/supervisor"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;create;update;delete

const (
	authorityKey = "ca.key"
	usernameKey  = "username"
	passwordKey  = "password"
)

type secretData = map[string][]byte

// Secrets holds the retained Secrets of one Database for the length of one reconcile.
type Secrets struct {
	cluster.Cluster
	client cluster.Client
	now    time.Time
	// ring is the parsed content of stored, the Secret with the passwords.
	ring      rotation.Keyring
	stored    *corev1.Secret
	authority certificates.KeyPair
	provided  provided
	// takenNames are the problems of users whose Secrets could not be made.
	takenNames []*v1alpha1.Problem
}

// AgentAuth returns what the supervisor needs to poll the agents.
func (s *Secrets) AgentAuth() supervisor.AgentAuth {
	token := func(key string) string { return strings.TrimSpace(s.ring.Credentials[key]) }
	return supervisor.AgentAuth{
		Token: token(contract.TokenKey), AlternateToken: token(contract.AlternateTokenKey),
		Authorities: string(s.authority.Certificates),
	}
}

// Ensure makes what is missing. What clients rely on is taken back from the derived Secrets, so
// that the loss of a retained one does not lock them out.
func Ensure(ctx context.Context, api cluster.Client, c cluster.Cluster, now time.Time) (s *Secrets, err error) {
	s = &Secrets{Cluster: c, client: api, now: now}
	s.stored, err = s.ensureRetained(ctx, s.Names().Credentials(), func(data secretData) error {
		err := s.recoverLogins(ctx, data)
		s.ring = rotation.Load(data, s.rotationIntent(), s.now)
		clear(data)
		maps.Copy(data, s.ring.Data())
		return err
	})
	if err != nil {
		return s, err
	}
	_, err = s.ensureRetained(ctx, s.Names().CA(), func(data secretData) (err error) {
		if err := s.recoverKey(ctx, data, controller.CAKey, s.Names().TLS(), controller.CAKey); err != nil {
			return err
		}
		have := certificates.KeyPair{Certificates: data[controller.CAKey], Key: data[authorityKey]}
		if s.authority, err = certificates.RenewAuthority(have, s.Name, s.now); err == nil {
			err = s.readProvided(ctx, data)
		}
		data[controller.CAKey], data[authorityKey] = s.authority.Certificates, s.authority.Key
		return err
	})
	return s, err
}

// ensureRetained stores what complete makes of a Secret's data, and returns the Secret.
func (s *Secrets) ensureRetained(ctx context.Context, name string, complete func(secretData) error) (*corev1.Secret, error) {
	have := &corev1.Secret{}
	exists, err := s.client.GetOwned(ctx, s.Cluster, name, have)
	if err != nil {
		return nil, err
	}
	next := have.DeepCopy()
	if !exists {
		next.ObjectMeta = s.Owner().RetainedMeta(name)
	}
	next.Data = secretData{}
	maps.Copy(next.Data, have.Data)
	if err := complete(next.Data); err != nil {
		return nil, err
	}
	if !exists {
		err = s.client.Create(ctx, next)
	} else if !equality.Semantic.DeepEqual(have.Data, next.Data) {
		err = s.client.Update(ctx, next)
	}
	if err != nil {
		return nil, fmt.Errorf("write Secret %s: %w", name, err)
	}
	return next, nil
}

// recoverKey fills an empty key from a derived Secret, if there is one.
func (s *Secrets) recoverKey(ctx context.Context, data secretData, key, from, fromKey string) error {
	if len(data[key]) > 0 {
		return nil
	}
	derived := &corev1.Secret{}
	_, err := s.client.GetOwned(ctx, s.Cluster, from, derived)
	data[key] = derived.Data[fromKey]
	return err
}

// ApplyDerived makes the Secrets and the ConfigMap that follow from the keys.
func (s *Secrets) ApplyDerived(ctx context.Context, clusterDomain string) error {
	server, err := s.serverSecret(ctx, clusterDomain)
	if err != nil {
		return err
	}
	trust := &corev1.ConfigMap{
		ObjectMeta: s.Owner().ChildMeta(s.Names().CA()),
		Data:       map[string]string{controller.CAKey: string(s.authority.Certificates)},
	}
	children, owner := s.client.Children, s.Owner()
	return errors.Join(
		controller.Apply(ctx, children, owner, trust, func(c *corev1.ConfigMap) *map[string]string { return &c.Data }),
		s.applyLogins(ctx),
		controller.Apply(ctx, children, owner, server, dataOf),
	)
}

func dataOf(secret *corev1.Secret) *secretData { return &secret.Data }
