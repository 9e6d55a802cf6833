package endpoint

// Mount is a Secret or ConfigMap that is mounted whole, and as optional: the pod then starts
// without it, and the Job reports what is missing instead of waiting in ContainerCreating.
type Mount struct {
	// Kind is "Secret" or "ConfigMap"; with Name, it is for messages.
	Kind string `json:"kind"`
	Name string `json:"name"`
	Dir  string `json:"dir"`
	// Key picks one file, where one is wanted. For a CA it defaults to ca.crt.
	Key string `json:"key,omitempty"`
}

// Connection says how to reach a server. A literal beats a key of the Secret, and a key beats its uri.
type Connection struct {
	Engine   string `json:"engine"`
	Secret   *Mount `json:"secret,omitempty"`
	Keys     Keys   `json:"keys,omitzero"`
	Host     string `json:"host,omitempty"`
	Port     int32  `json:"port,omitempty"`
	Username string `json:"username,omitempty"`
	Database string `json:"database,omitempty"`
	TLSMode  string `json:"tlsMode,omitempty"`
	CA       *Mount `json:"ca,omitempty"`
	// ClientCert holds tls.crt and tls.key.
	ClientCert *Mount `json:"clientCert,omitempty"`
}

// Keys are the Secret's key names, where they are not the usual ones.
type Keys struct {
	Host     string `json:"host,omitempty"`
	Port     string `json:"port,omitempty"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
	Database string `json:"database,omitempty"`
	URI      string `json:"uri,omitempty"`
}
