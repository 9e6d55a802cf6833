package v1alpha1

// ObjectName is the name of an object in the resource's namespace, or of a StorageClass.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type ObjectName string

// Key is a key of a Secret or ConfigMap.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$`
type Key string

// Connection says how to reach a database server. A value given here overrides the Secret's key
// for it, and that key overrides the Secret's uri.
// +kubebuilder:validation:XValidation:rule="has(self.secretName) || has(self.host)",message="give secretName, host or both"
// +kubebuilder:validation:XValidation:rule="!has(self.keys) || has(self.secretName)",message="keys needs secretName"
type Connection struct {
	// Engine is the kind of server. With mysql, MariaDB is detected.
	// +kubebuilder:validation:Enum=postgres;mysql
	Engine string `json:"engine"`
	// SecretName names a Secret with the keys host or endpoint, port, username or user, password, and
	// dbname or database; or else uri.
	// +optional
	SecretName ObjectName `json:"secretName,omitempty"`
	// Keys gives the Secret's key names, where they are not the usual ones.
	// +optional
	Keys *ConnectionKeys `json:"keys,omitempty"`
	// Host is the server's name or address. It defaults to the Secret's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.contains('@') && !self.contains('://')",message="host is a name or an address; put a URL in the Secret's uri key"
	// +optional
	Host string `json:"host,omitempty"`
	// Port defaults to the Secret's, or else to 5432 for postgres and 3306 for mysql.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
	// Username is the user to log in as. It defaults to the Secret's.
	// +optional
	Username string `json:"username,omitempty"`
	// Database is the database to back up or restore into, unless databases is set. It defaults to the Secret's.
	// +optional
	Database string `json:"database,omitempty"`
	// TLS secures the connection.
	// +optional
	TLS *TLS `json:"tls,omitempty"`
}

// ConnectionKeys are the names of a Secret's keys.
type ConnectionKeys struct {
	// Host is the key of the server's name or address. By default host and endpoint are tried.
	// +optional
	Host Key `json:"host,omitempty"`
	// Port is the key of the port. It defaults to port.
	// +optional
	Port Key `json:"port,omitempty"`
	// Username is the key of the user. By default username, user and master_username are tried.
	// +optional
	Username Key `json:"username,omitempty"`
	// Password is the key of the password. By default password is tried, and the keys that other operators use.
	// +optional
	Password Key `json:"password,omitempty"`
	// Database is the key of the database's name. By default dbname and database are tried.
	// +optional
	Database Key `json:"database,omitempty"`
	// URI is the key of a whole URL. By default uri, jdbc-uri and DATABASE_URL are tried, and for mysql also dsn.
	// +optional
	URI Key `json:"uri,omitempty"`
}

// TLS secures a connection to a database server.
type TLS struct {
	// Mode has the meaning of libpq's sslmode, for every engine. It defaults to that of the Secret's uri, or else to
	// verify-full with a ca and to prefer without.
	// +kubebuilder:validation:Enum=disable;allow;prefer;require;verify-ca;verify-full
	// +optional
	Mode string `json:"mode,omitempty"`
	// CA has the PEM certificates that the server's certificate is verified against.
	// +optional
	CA *CA `json:"ca,omitempty"`
	// ClientCertSecretName names a Secret with tls.crt and tls.key.
	// +optional
	ClientCertSecretName ObjectName `json:"clientCertSecretName,omitempty"`
}

// CA says where the PEM certificates of a private authority are.
// +kubebuilder:validation:XValidation:rule="has(self.secretName) != has(self.configMapName)",message="give exactly one of secretName and configMapName"
type CA struct {
	// SecretName names a Secret that holds the certificates. Give it or configMapName.
	// +optional
	SecretName ObjectName `json:"secretName,omitempty"`
	// ConfigMapName names a ConfigMap that holds the certificates. Give it or secretName.
	// +optional
	ConfigMapName ObjectName `json:"configMapName,omitempty"`
	// Key is the key that holds the certificates. It defaults to ca.crt.
	// +optional
	Key Key `json:"key,omitempty"`
}
