package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DatabaseKind is the kind of a Database.
const DatabaseKind = "Database"

// Annotations of a Database. Each acts once when its value changes.
const (
	// PromoteAnnotation names the member to make primary. "@" and any text may follow, to ask again.
	PromoteAnnotation = "holdfast.dev/promote"
	// AcceptDataLossAnnotation lets an election end without a quorum.
	AcceptDataLossAnnotation = "holdfast.dev/accept-data-loss"
)

// RoleLabel is on the pods of a Database that clients are sent to, with one of the values below.
const (
	RoleLabel   = "holdfast.dev/role"
	RolePrimary = "primary"
	RoleReplica = "replica"
)

// Database is a replicated server that Holdfast runs.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=db,categories=holdfast
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')",message="the name must have at most 40 lower-case letters, digits and hyphens, and start with a letter, as Services and pods are named after it"
// +kubebuilder:validation:XValidation:rule="!quantity(string(self.spec.storage)).isLessThan(quantity(string(oldSelf.spec.storage))) || has(oldSelf.status) && has(oldSelf.status.storage) && !quantity(string(self.spec.storage)).isLessThan(quantity(string(oldSelf.status.storage)))",fieldPath=".spec.storage",message="cannot be lowered, as volumes cannot shrink, except back to the size that they have, which is status.storage; for smaller ones, bootstrap a new Database from a backup"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=".spec.replicas"
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=".status.readyReplicas"
// +kubebuilder:printcolumn:name="Primary",type=string,JSONPath=".status.primary"
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=".status.version"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status.summary"
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what server to run. A change of version, parameters or pod is tried on one member first, and undone
	// there if it fails.
	Spec DatabaseSpec `json:"spec"`
	// Status is what the operator last saw of the members.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status DatabaseStatus `json:"status,omitempty"`
}

// DatabaseList is a list of Databases.
// +kubebuilder:object:root=true
type DatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Database `json:"items"`
}

// DatabaseSpec says what server to run. A change of version, parameters or pod is tried on one
// member first, and undone there if it fails.
// +kubebuilder:validation:XValidation:rule="has(self.storageClassName) == has(oldSelf.storageClassName) && (!has(self.storageClassName) || self.storageClassName == oldSelf.storageClassName)",message="storageClassName cannot be changed"
// +kubebuilder:validation:XValidation:rule="!has(self.pod) || !has(self.pod.serviceAccountName)",message="pod.serviceAccountName cannot be set, as members run under an account that the operator makes"
// +kubebuilder:validation:XValidation:rule="!has(self.pod) || !has(self.pod.env) || self.pod.env.all(e, !(e.name in ['HOLDFAST_INSTANCE', 'HOLDFAST_MEMBER']))",message="HOLDFAST_INSTANCE and HOLDFAST_MEMBER are set by the operator"
// +kubebuilder:validation:XValidation:rule="self.engine != 'postgres' || self.version.matches('^1[4-8]([.][0-9]{1,3})?$')",fieldPath=".version",message="must be a major version from 14 to 18, such as 17, or major.minor, such as 17.2"
// +kubebuilder:validation:XValidation:rule="self.engine != 'postgres' || !self.database.matches('^(postgres|pg_.*|template[01])$')",fieldPath=".database",message="postgres, pg_*, template0 and template1 are reserved as the server's own"
// +kubebuilder:validation:XValidation:rule="self.engine != 'postgres' || !self.owner.matches('^(postgres|pg_.*|public|none)$')",fieldPath=".owner",message="postgres, pg_*, public and none are reserved"
// +kubebuilder:validation:XValidation:rule="self.engine != 'postgres' || !has(self.parameters) || self.parameters.all(k, k.matches('^[A-Za-z_][A-Za-z0-9_.]{0,126}$'))",fieldPath=".parameters",message="a name must be made of letters, digits, underscores and dots"
// +kubebuilder:validation:XValidation:rule="self.engine != 'postgres' || !has(self.parameters) || self.parameters.all(k, !(k.lowerAscii() in ['synchronous_commit','synchronous_standby_names','fsync','full_page_writes','hot_standby','primary_conninfo','primary_slot_name','restore_command','promote_trigger_file','recovery_min_apply_delay','recovery_target','recovery_target_action','recovery_target_lsn','recovery_target_name','recovery_target_time','recovery_target_timeline','recovery_target_xid','wal_receiver_timeout','wal_sender_timeout','wal_retrieve_retry_interval','wal_receiver_status_interval','restart_after_crash','listen_addresses','port','unix_socket_directories','data_directory','hba_file','ident_file','config_file','include','include_dir','include_if_exists','ssl','ssl_cert_file','ssl_key_file','ssl_ca_file','password_encryption','log_destination','logging_collector','log_min_messages','log_line_prefix','lc_messages']))",fieldPath=".parameters",message="has a setting on which durability, failover or access rest, such as synchronous_commit, fsync, ssl, port, a recovery target or the log's format; Holdfast sets these itself"
// +kubebuilder:validation:XValidation:rule="self.engine != 'postgres' || !has(self.parameters) || self.parameters.all(k, k.lowerAscii() != 'wal_level' || self.parameters[k].lowerAscii() in ['replica', 'logical'])",fieldPath=".parameters",message="wal_level must be replica or logical, as minimal allows no replication"
// +kubebuilder:validation:XValidation:rule="self.engine != 'mysql' || self.version.matches('^(8[.]4|9|9[.][0-9]{1,2})$|^(8[.]4|9[.][0-9]{1,2})[.][0-9]{1,3}$')",fieldPath=".version",message="must be 8.4 or 9, or a release of one of them, such as 8.4.3, 9.1 or 9.1.0"
// +kubebuilder:validation:XValidation:rule="self.engine != 'mysql' || !(self.database.lowerAscii() in ['mysql', 'sys', 'information_schema', 'performance_schema', 'holdfast'])",fieldPath=".database",message="mysql, sys, information_schema, performance_schema and holdfast are reserved"
// +kubebuilder:validation:XValidation:rule="self.engine != 'mysql' || !(self.owner.lowerAscii() in ['root', 'mysql', 'sys', 'holdfast'])",fieldPath=".owner",message="root, mysql, sys and holdfast are reserved"
// +kubebuilder:validation:XValidation:rule="self.engine != 'mysql' || size(self.owner) <= 32",fieldPath=".owner",message="the name of a MySQL account has at most 32 characters"
// +kubebuilder:validation:XValidation:rule="self.engine != 'mysql' || !has(self.parameters) || self.parameters.all(k, k.matches('^[A-Za-z][A-Za-z0-9_]{0,126}$'))",fieldPath=".parameters",message="a name must be made of letters, digits and underscores, such as max_connections"
// +kubebuilder:validation:XValidation:rule="self.engine != 'mysql' || !has(self.parameters) || self.parameters.all(k, !k.lowerAscii().matches('^((loose|skip|enable|disable|maximum)_.*|(rpl_|replicate_|relay_log|gtid_|group_replication_|clone_|plugin|mysqlx|ssl|admin_|initialize|log_error|defaults_).*|replica_(net_timeout|skip_errors|exec_mode|preserve_commit_order)|slave_.*|binlog_(do_db|ignore_db|format|order_commits|error_action|expire_logs_.*)|log_bin|log_bin_index|log_(replica|slave)_updates|sync_(binlog|relay_log)|innodb_(flush_log_at_trx_commit|doublewrite|force_recovery|read_only|fast_shutdown|page_size|.*_dir|.*_directory|directories|data_file_path)|enforce_gtid_consistency|read_only|super_read_only|offline_mode|server_id|persisted_globals_load|init_(file|replica|slave)|early_plugin_load|lower_case_table_names|port|bind_address|socket|pid_file|datadir|basedir|user|daemonize|upgrade|help|version|validate_config)$'))",fieldPath=".parameters",message="has a setting on which durability, failover or access rest, such as sync_binlog, innodb_flush_log_at_trx_commit, read_only, ssl_*, port or one of replication, or has a prefix such as loose_ or skip_; Holdfast sets these itself"
// +kubebuilder:validation:XValidation:rule="!has(self.users) || self.users.all(u, u.name != self.owner)",fieldPath=".users",message="cannot have spec.owner, whose login is in the Secret <name>-app"
// +kubebuilder:validation:XValidation:rule="!has(self.users) || self.users.all(u, !has(u.access) || u.access.all(a, a.database == self.database || has(self.databases) && self.databases.exists(d, d.name == a.database)))",fieldPath=".users",message="access must name spec.database or one of spec.databases"
// +kubebuilder:validation:XValidation:rule="!has(self.databases) || self.databases.all(d, !has(d.owner) || d.owner == self.owner || d.name != self.database && has(self.users) && self.users.exists(u, u.name == d.owner))",fieldPath=".databases",message="an owner must be spec.owner or one of spec.users, and that of spec.database is always spec.owner"
// +kubebuilder:validation:XValidation:rule="self.engine != 'postgres' || !has(self.users) || self.users.all(u, !u.name.matches('^(postgres|pg_.*|public|none|pgbouncer)$'))",fieldPath=".users",message="postgres, pg_*, public, none and pgbouncer are reserved"
// +kubebuilder:validation:XValidation:rule="self.engine != 'postgres' || !has(self.databases) || self.databases.all(d, !d.name.matches('^(postgres|pg_.*|template[01]|pgbouncer)$'))",fieldPath=".databases",message="postgres, pg_*, template0, template1 and pgbouncer are reserved"
// +kubebuilder:validation:XValidation:rule="self.engine != 'mysql' || !has(self.users) || self.users.all(u, size(u.name) <= 32 && !u.name.lowerAscii().matches('^(root|mysql|mysql[.].*|sys|holdfast)$'))",fieldPath=".users",message="the name of a MySQL account has at most 32 characters, and root, mysql, mysql.*, sys and holdfast are reserved"
// +kubebuilder:validation:XValidation:rule="self.engine != 'mysql' || !has(self.databases) || self.databases.all(d, !(d.name.lowerAscii() in ['mysql', 'sys', 'information_schema', 'performance_schema', 'holdfast']))",fieldPath=".databases",message="mysql, sys, information_schema, performance_schema and holdfast are reserved"
// +kubebuilder:validation:XValidation:rule="self.engine != 'mysql' || !has(self.databases) || self.databases.all(d, !has(d.extensions) || size(d.extensions) == 0)",fieldPath=".databases",message="only postgres has extensions"
// +kubebuilder:validation:XValidation:rule="self.engine == 'postgres' || !has(self.pooler)",fieldPath=".pooler",message="only postgres can have one"
// +kubebuilder:validation:XValidation:rule="!has(self.autoGrow) || !quantity(string(self.autoGrow.limit)).isLessThan(quantity(string(self.storage)))",fieldPath=".autoGrow.limit",message="cannot be less than storage"
type DatabaseSpec struct {
	// Engine is the kind of server. It cannot change.
	// +kubebuilder:validation:Enum=postgres;mysql
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	Engine string `json:"engine"`
	// Version is the tag of the stock image. For postgres it is a major version from 14 to 18, or
	// major.minor. For mysql it is 8.4 or 9, or a release of one of them, such as 8.4.3 or 9.1.
	// Raising the major version upgrades the data, and cannot be undone.
	// +kubebuilder:validation:MaxLength=8
	Version string `json:"version"`
	// Replicas is the number of members, the primary included. With three or more, a commit waits for
	// a quorum and failover is automatic.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9
	Replicas int32 `json:"replicas"`
	// Storage is the size of each member's volume. Raising it grows them. It cannot go below status.storage.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self > 0 : quantity(self).isGreaterThan(quantity('0'))",message="must be more than zero"
	Storage resource.Quantity `json:"storage"`
	// AutoGrow grows the volumes from storage before they are full. It never changes storage.
	// +optional
	AutoGrow *AutoGrow `json:"autoGrow,omitempty"`
	// StorageClassName is the class of the members' volumes, and cannot change. It defaults to the cluster's default class.
	// +optional
	StorageClassName ObjectName `json:"storageClassName,omitempty"`
	// Database is made for the application when the server is first started. It cannot change.
	// +kubebuilder:default=app
	// +optional
	Database SQLName `json:"database,omitempty"`
	// Owner is the user who owns that database, and whom the Secret <name>-app logs in as. It cannot change.
	// +kubebuilder:default=app
	// +optional
	Owner SQLName `json:"owner,omitempty"`
	// Users are further logins, each with a Secret. One that leaves the list loses its login, and nothing is dropped.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Users []DatabaseUser `json:"users,omitempty"`
	// Databases are further databases, and their extensions. Nothing is dropped for leaving the list.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Databases []DeclaredDatabase `json:"databases,omitempty"`
	// Pooler runs PgBouncer behind the Service <name>-pooler. Only postgres can have one.
	// +optional
	Pooler *Pooler `json:"pooler,omitempty"`
	// Service adds the Service <name>-external, which leads to the primary.
	// +optional
	Service *ExternalService `json:"service,omitempty"`
	// TLS says which certificate the servers present, and whether clients must use it.
	// +optional
	TLS ServerTLS `json:"tls,omitzero"`
	// Paused stops all pods. The volumes, the record and the passwords stay, and alerts are quiet.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Parameters are the server's settings. Settings that durability, failover or access depend on are refused.
	// +kubebuilder:validation:MaxProperties=128
	// +optional
	Parameters map[string]ParameterValue `json:"parameters,omitempty"`
	// Bootstrap fills a new Database from a repository before it is Ready. It does nothing to a Database that was made
	// without it, or whose volumes already exist.
	// +optional
	Bootstrap *Bootstrap `json:"bootstrap,omitempty"`
	// Credentials says when the passwords are replaced.
	// +optional
	Credentials Credentials `json:"credentials,omitzero"`
	// DeletionPolicy says what becomes of the volumes, passwords and record when this resource is
	// deleted. It defaults to Retain.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Pod adjusts the members' pods. It cannot have a serviceAccountName. Of the chart's jobs.pod, only
	// imagePullSecrets applies.
	// +optional
	Pod Pod `json:"pod,omitzero"`
}

// AutoGrow lets a Database's volumes grow by themselves.
type AutoGrow struct {
	// Limit is the size beyond which they do not.
	Limit resource.Quantity `json:"limit"`
}

// SQLName is the name of a database or a user that Holdfast makes.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z_][-A-Za-z0-9_]*$')",message="must be made of letters, digits, underscores and hyphens, and start with a letter or an underscore"
// +kubebuilder:validation:XValidation:rule="!self.startsWith('holdfast_')",message="holdfast_* is reserved"
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
type SQLName string

// ParameterValue is the value of a setting, on one line and without quotes.
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:Pattern=`^[^\x00\r\n]*$`
type ParameterValue string

// GetConditions returns the conditions of the status.
func (d *Database) GetConditions() []metav1.Condition { return d.Status.Conditions }

// SetConditions replaces the conditions of the status.
func (d *Database) SetConditions(c []metav1.Condition) { d.Status.Conditions = c }

// GetCommonStatus returns the part of the status that every kind has.
func (d *Database) GetCommonStatus() *CommonStatus { return &d.Status.CommonStatus }
