package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DatabaseCopyKind is the kind of a DatabaseCopy.
const DatabaseCopyKind = "DatabaseCopy"

// CopyNowAnnotation asks for one copy each time its value changes.
const CopyNowAnnotation = "holdfast.dev/copy-now"

// DatabaseCopy restores a backup into another database on a schedule, with its rows masked.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=dbcopy,categories=holdfast
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Last Copy",type=date,JSONPath=".status.lastCopyTime"
// +kubebuilder:printcolumn:name="Backup",type=string,JSONPath=".status.backupID",priority=1
// +kubebuilder:printcolumn:name="Next Copy",type=string,JSONPath=".status.nextCopyTime",priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=".status.summary"
type DatabaseCopy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to copy, where to, when, and how to mask it.
	Spec DatabaseCopySpec `json:"spec"`
	// Status is what the operator knows of the copies.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status DatabaseCopyStatus `json:"status,omitempty"`
}

// DatabaseCopyList is a list of DatabaseCopies.
// +kubebuilder:object:root=true
type DatabaseCopyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DatabaseCopy `json:"items"`
}

// DatabaseCopySpec says what to copy, where to, when, and how to mask it.
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) != has(self.connection)",message="give exactly one of clusterRef and connection, for the target"
// +kubebuilder:validation:XValidation:rule="!has(self.clusterRef) || !has(self.ownership)",message="with clusterRef the copy belongs to the Database's owner: drop ownership"
// +kubebuilder:validation:XValidation:rule="has(self.schedule) || !has(self.timeZone)",message="timeZone needs schedule"
type DatabaseCopySpec struct {
	// From picks the repository, and a backup in it: by default the newest good one at the time of each copy.
	From RestoreSource `json:"from"`
	// ClusterRef names the target, a Database in this namespace, which may arrive later. Give it or connection.
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z][-a-z0-9]{0,39}$')",message="must be the name of a Database: at most 40 lower-case letters, digits and hyphens"
	// +optional
	ClusterRef ObjectName `json:"clusterRef,omitempty"`
	// Connection names any other target. Its Secret is in this namespace.
	// +optional
	Connection *Connection `json:"connection,omitempty"`
	// Databases defaults to all that the backup has. Each keeps its name, except that the only database
	// of a backup goes into the database that spec.clusterRef or spec.connection names, if it names one.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Databases []RestoreDatabase `json:"databases,omitempty"`
	// Schedule is a crontab line of five fields, or a form such as @weekly. Without it, only holdfast.dev/copy-now makes a copy.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="!self.contains('TZ=')",message="put the time zone in spec.timeZone, not in TZ= or CRON_TZ="
	// +kubebuilder:validation:XValidation:rule="self.contains('TZ=') || self.matches('^ *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|[^ @]+( +[^ ]+){4}) *$')",message="must have five fields (minute, hour, day of month, month, day of week; no seconds), or be @hourly, @daily, @weekly, @monthly or @yearly"
	// +optional
	Schedule string `json:"schedule,omitempty"`
	// TimeZone is the IANA zone of the schedule. It defaults to UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
	// Suspend stops scheduled copies. One that is under way goes on, and copy-now still works.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
	// Disconnect ends the sessions in the earlier copy when it is replaced. Without it, the copy waits and names them.
	// +optional
	Disconnect bool `json:"disconnect,omitempty"`
	// Ownership defaults to Preserve, which keeps owners, grants and definers. Target gives everything to the connection's user.
	// +optional
	Ownership Ownership `json:"ownership,omitempty"`
	// Mask says what becomes of each column. A column that is no number, date or boolean stops the copy until a rule matches it.
	// +optional
	Mask Mask `json:"mask,omitzero"`
	// Pod overrides the pod settings of from.backupRef, field by field.
	// +optional
	Pod Pod `json:"pod,omitzero"`
}

// Mask says what becomes of each column.
// +kubebuilder:validation:XValidation:rule="has(self.keySecretName) || !has(self.columns) || self.columns.all(c, c.with in ['keep', 'null', 'constant', 'empty'])",message="hash, email, name, phone and date need keySecretName"
type Mask struct {
	// KeySecretName names a Secret with the masking key: its only value, or the one named key. The same key gives the same results.
	// +optional
	KeySecretName ObjectName `json:"keySecretName,omitempty"`
	// Columns are the rules. The first that matches a column decides.
	// +kubebuilder:validation:MaxItems=2000
	// +optional
	Columns []MaskRule `json:"columns,omitempty"`
}

// MaskRule gives a function to the columns that fit a pattern.
// +kubebuilder:validation:XValidation:rule="has(self.value) == (self.with == 'constant')",message="constant needs value, and no other function takes one"
// +kubebuilder:validation:XValidation:rule="self.with != 'keep' || !self.match.matches('[*?][^.\"]*$')",message="keep takes no wildcard in the column's name, as that would also keep a column that is added later"
type MaskRule struct {
	// Match is schema.table.column, in which * stands for any text and ? for one character. It may leave out the first
	// names, or begin with the database's. For empty, it names tables.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Match string `json:"match"`
	// With is the function. Write "null" in quotes.
	// +kubebuilder:validation:Enum=keep;"null";constant;hash;email;name;phone;date;empty
	With string `json:"with"`
	// Value is what constant puts in place of each value that is not NULL.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Value *string `json:"value,omitempty"`
}

// GetConditions returns the conditions of the status.
func (c *DatabaseCopy) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the conditions of the status.
func (c *DatabaseCopy) SetConditions(list []metav1.Condition) { c.Status.Conditions = list }

// GetCommonStatus returns the part of the status that every kind has.
func (c *DatabaseCopy) GetCommonStatus() *CommonStatus { return &c.Status.CommonStatus }
