package jobs

import (
	"path"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/job"
)

const (
	volumeDir = "/holdfast/repository"
	mountsDir = "/holdfast/mounts"

	secretKind    = "Secret"
	configMapKind = "ConfigMap"
)

// Connection returns c as a Job reads it.
func Connection(c *v1alpha1.Connection) endpoint.Connection {
	out := endpoint.Connection{
		Engine:   c.Engine,
		Secret:   secretMount("connection", c.SecretName),
		Host:     c.Host,
		Port:     c.Port,
		Username: c.Username,
		Database: c.Database,
	}
	if k := c.Keys; k != nil {
		out.Keys = endpoint.Keys{
			Host:     string(k.Host),
			Port:     string(k.Port),
			Username: string(k.Username),
			Password: string(k.Password),
			Database: string(k.Database),
			URI:      string(k.URI),
		}
	}
	if tls := c.TLS; tls != nil {
		out.TLSMode = tls.Mode
		out.CA = caMount("connection-ca", tls.CA)
		out.ClientCert = secretMount("client-cert", tls.ClientCertSecretName)
	}
	return out
}

// Repository returns the repository of the DatabaseBackup of that namespace and name, as a Job reads
// it. Without a URL it is on the Task's claim.
func Repository(d v1alpha1.Destination, namespace, name string) job.Repository {
	if d.URL == "" {
		return job.Repository{URL: path.Join(volumeDir, namespace, name)}
	}
	return job.Repository{
		URL:       strings.TrimRight(d.URL, "/") + "/" + path.Join(namespace, name),
		Endpoint:  d.Endpoint,
		Region:    d.Region,
		PathStyle: d.PathStyle,
		CA:        caMount("store-ca", d.CA),
		Secret:    secretMount("store", d.SecretName),
	}
}

// ClaimName returns the claim of the DatabaseBackup of that name, or "" for a bucket.
func ClaimName(d v1alpha1.Destination, name string) string {
	switch {
	case d.URL != "":
		return ""
	case d.Volume != nil && d.Volume.ClaimName != "":
		return string(d.Volume.ClaimName)
	}
	return controller.ChildName(name, "-backups", controller.MaxNameLength)
}

// Location returns Repository as a status shows it.
func Location(d v1alpha1.Destination, namespace, name string) string {
	if claim := ClaimName(d, name); claim != "" {
		return "volume://" + path.Join(claim, namespace, name)
	}
	return Repository(d, namespace, name).URL
}

// Identities returns the mount of a Secret with age keys, or nil for "".
func Identities(secret v1alpha1.ObjectName) *endpoint.Mount { return secretMount("identities", secret) }

// MaskKey returns the mount of a Secret with a masking key, or nil for "".
func MaskKey(secret v1alpha1.ObjectName) *endpoint.Mount { return secretMount("mask-key", secret) }

func secretMount(volume string, name v1alpha1.ObjectName) *endpoint.Mount {
	if name == "" {
		return nil
	}
	return &endpoint.Mount{Kind: secretKind, Name: string(name), Dir: path.Join(mountsDir, volume)}
}

func caMount(volume string, ca *v1alpha1.CA) *endpoint.Mount {
	if ca == nil {
		return nil
	}
	m := &endpoint.Mount{Kind: secretKind, Name: string(ca.SecretName), Dir: path.Join(mountsDir, volume), Key: string(ca.Key)}
	if ca.ConfigMapName != "" {
		m.Kind, m.Name = configMapKind, string(ca.ConfigMapName)
	}
	return m
}

func mountsOf(s job.Spec) []*endpoint.Mount {
	all := []*endpoint.Mount{s.Connection.Secret, s.Connection.CA, s.Connection.ClientCert, s.Repository.Secret,
		s.Repository.CA, s.Restore.Identities}
	if s.Restore.Mask != nil {
		all = append(all, s.Restore.Mask.Key)
	}
	if p := s.Backup.PointInTime; p != nil {
		if all = append(all, p.Identities); p.Login != nil {
			all = append(all, p.Login.Secret) // it shares the rest with the connection
		}
	}
	return slices.DeleteFunc(all, func(m *endpoint.Mount) bool { return m == nil })
}

func connectionsOf(s job.Spec) []endpoint.Connection {
	if p := s.Backup.PointInTime; p != nil && p.Login != nil {
		return []endpoint.Connection{s.Connection, *p.Login}
	}
	return []endpoint.Connection{s.Connection}
}
