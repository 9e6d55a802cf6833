package contract

import "encoding/json"

// PoolerCommand runs PgBouncer: `holdfast pooler`, as PID 1 of its image. The pod has TLSDir, and in CredentialsDir
// the keys of the PoolerAccount.
const PoolerCommand = "pooler"

// The pooler's ConfigMap is mounted at PoolerDir, and has the encoded PoolerConfig in PoolerConfigKey.
const (
	PoolerDir       = "/holdfast/pooler"
	PoolerConfigKey = "pooler.json"
)

// PoolerConfig is applied without a restart.
type PoolerConfig struct {
	// Host is that of the primary's Service.
	Host string `json:"host"`
	// Sessions gives a client one connection for its whole session, and not for each transaction.
	Sessions   bool  `json:"sessions,omitempty"`
	PoolSize   int32 `json:"poolSize"`
	RequireTLS bool  `json:"requireTLS,omitempty"`
}

// Encode returns the settings as they are stored.
func (c PoolerConfig) Encode() string {
	data, _ := json.Marshal(c) // it holds nothing that JSON cannot
	return string(data)
}

// Each pooler keeps a session of its own on the primary, and gives it the application name PoolerServing while it sends
// clients there. A primary that is about to stop turns DrainSetting on, and waits for those sessions to end. A pooler
// ends its session once it has paused its clients.
const (
	PoolerServing = "holdfast-pooler"
	DrainSetting  = "holdfast.drain"
)
