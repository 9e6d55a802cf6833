package v1alpha1

// DatabaseUser is a login that Holdfast makes, keeps as it is declared, and rotates with the owner's.
// +kubebuilder:validation:XValidation:rule="has(self.secretName) || self.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",fieldPath=".secretName",message="is required, as the user's name is no DNS label and so cannot be part of a Secret's name"
type DatabaseUser struct {
	// Name is the user's name on the server, exactly as it is written.
	Name DeclaredName `json:"name"`
	// Access lists the databases that the user works in. The first is the one in its Secret.
	// +listType=map
	// +listMapKey=database
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Access []DatabaseAccess `json:"access,omitempty"`
	// ConnectionLimit is the most sessions that the user may have on one member. By default there is no limit.
	// +kubebuilder:validation:Minimum=1
	// +optional
	ConnectionLimit int32 `json:"connectionLimit,omitempty"`
	// SecretName names the Secret that gets the login. It defaults to <name>-user-<user>.
	// +optional
	SecretName ObjectName `json:"secretName,omitempty"`
}

// DatabaseAccess is what a user may do in one database, also with tables that are made later.
type DatabaseAccess struct {
	// Database is spec.database, or one of spec.databases.
	Database DeclaredName `json:"database"`
	// Level is ReadOnly, ReadWrite to change rows too, or Owner to change the schema too.
	Level AccessLevel `json:"level"`
}

// AccessLevel is how much a user may do in a database.
// +kubebuilder:validation:Enum=ReadOnly;ReadWrite;Owner
type AccessLevel string

// The levels.
const (
	AccessReadOnly  AccessLevel = "ReadOnly"
	AccessReadWrite AccessLevel = "ReadWrite"
	AccessOwner     AccessLevel = "Owner"
)

// DeclaredDatabase is a database that Holdfast makes if it is missing.
type DeclaredDatabase struct {
	// Name is the database's name, exactly as it is written. It may be spec.database, to give that extensions.
	Name DeclaredName `json:"name"`
	// Owner is spec.owner, which is the default, or one of spec.users.
	// +optional
	Owner DeclaredName `json:"owner,omitempty"`
	// Extensions are created in the database, with those that they require. Only postgres has them.
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Extensions []DeclaredName `json:"extensions,omitempty"`
}

// DeclaredName is the name of a user, a database or an extension. It may have quotes and spaces.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[^\x00-\x20\x7f]([^\x00-\x1f\x7f]*[^\x00-\x20\x7f])?$`
// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 63",message="must have at most 63 bytes"
// +kubebuilder:validation:XValidation:rule="!self.startsWith('holdfast_')",message="holdfast_* is reserved"
type DeclaredName string

// UserStatus is a declared user that the server has.
type UserStatus struct {
	// Name is the user's name.
	Name string `json:"name"`
	// SecretName is the Secret with its login. It is absent during a bootstrap, and while another Secret has that name.
	// +optional
	SecretName string `json:"secretName,omitempty"`
	// Revision changes right after the login in that Secret has.
	// +optional
	Revision string `json:"revision,omitempty"`
}
