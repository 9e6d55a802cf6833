package controller

import (
	"strconv"
	"time"
)

// CAKey is the key of the trusted certificates in a Database's ConfigMap and Secrets.
const CAKey = "ca.crt"

// With a pooler, the Secret of each login also has these keys, which lead through it.
const (
	PoolerHostKey = "pooler-host"
	PoolerURIKey  = "pooler-uri"
)

// MountRefreshTime is how long a kubelet may take to pass a change of a Secret on to a pod, with a margin.
const MountRefreshTime = 2 * time.Minute

// BootstrapIDAnnotation is on the DatabaseRestore of a bootstrap, and has the ID of that bootstrap.
const BootstrapIDAnnotation = "holdfast.dev/birth"

// DatabaseNames is the name of a Database, and gives those of its children. Retained children are found
// by them, so they must never change.
type DatabaseNames string

// ReadWrite names the Service of the primary.
func (n DatabaseNames) ReadWrite() string { return string(n) + "-rw" }

// ReadOnly names the Service of the replicas.
func (n DatabaseNames) ReadOnly() string { return string(n) + "-ro" }

// Members names the headless Service, and the members' ServiceAccount, Role and RoleBinding.
func (n DatabaseNames) Members() string { return string(n) + "-members" }

// Member names the pod of an ordinal.
func (n DatabaseNames) Member(ordinal int) string { return string(n) + "-" + strconv.Itoa(ordinal) }

// MemberClaim names that pod's claim.
func (n DatabaseNames) MemberClaim(ordinal int) string { return DataVolume + "-" + n.Member(ordinal) }

// DataVolume names the claim template of the StatefulSet.
const DataVolume = "data"

// Record names the ConfigMap that says who is primary.
func (n DatabaseNames) Record() string { return string(n) + "-record" }

// Credentials names the Secret with all passwords.
func (n DatabaseNames) Credentials() string { return string(n) + "-credentials" }

// CA names both the Secret with the authority's key, and the ConfigMap that has only CAKey.
func (n DatabaseNames) CA() string { return string(n) + "-ca" }

// TLS names the Secret with the servers' certificate and key.
func (n DatabaseNames) TLS() string { return string(n) + "-tls" }

// Bootstrap names the DatabaseRestore that fills a new Database.
func (n DatabaseNames) Bootstrap() string { return string(n) + "-bootstrap" }

// App names the Secret for applications.
func (n DatabaseNames) App() string { return string(n) + "-app" }

// User names the Secret of a declared user, unless the spec names another.
func (n DatabaseNames) User(user string) string { return string(n) + "-user-" + user }

// Pooler names the pooler's Service, Deployment, ConfigMap and PodDisruptionBudget.
func (n DatabaseNames) Pooler() string { return string(n) + "-pooler" }

// External names the Service of spec.service.
func (n DatabaseNames) External() string { return string(n) + "-external" }
