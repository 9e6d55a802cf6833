package azure

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

// storageAccount is a storage account and the way into it. With no key or SAS, that is a token.
type storageAccount struct {
	name, key, sas, endpoint string
}

// Open returns the store for an azblob:// URL.
func Open(_ context.Context, config store.Config) (store.Store, error) {
	root, query, err := bucket.ParseURL(config.URL, "azblob://container/prefix")
	if err != nil {
		return nil, err
	}
	if err := root.RejectS3Settings(config, query, "account", "endpoint"); err != nil {
		return nil, err
	}
	account, err := findAccount(config.Credentials)
	if err != nil {
		return nil, err
	}
	if name := query.Get("account"); name != "" && name != account.name {
		// The endpoint that came with another account's name leads to that account.
		if account.name != "" {
			account.endpoint = ""
		}
		account.name = name
	}
	account.endpoint = cmp.Or(strings.TrimSpace(config.Endpoint), query.Get("endpoint"), account.endpoint)
	if err := account.complete(); err != nil {
		return nil, err
	}
	root.Endpoint = account.endpoint
	transport, err := bucket.NewTransport(config.CA)
	if err != nil {
		return nil, err
	}
	client, err := account.client(root.Bucket, transport)
	if err != nil {
		return nil, err
	}
	return &azureStore{Location: root, Connections: bucket.Connections{Transport: transport}, container: client}, nil
}

// findAccount reads a Secret or, without one, the variables of the Azure CLI.
func findAccount(keys bucket.Secret) (storageAccount, error) {
	if keys == nil {
		variables := bucket.Secret{}
		for _, entry := range os.Environ() {
			if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AZURE_STORAGE_") {
				variables[name] = value
			}
		}
		return readAccount(variables)
	}
	account, err := readAccount(keys)
	// A Secret may just name the account for a workload identity. One with more has a misspelt key.
	if onlyName := len(keys) == 1 && account.name != ""; err == nil && account.key == "" && account.sas == "" && !onlyName {
		err = fault.Errorf(fault.SecretInvalid, "the store's Secret needs AZURE_STORAGE_ACCOUNT with AZURE_STORAGE_KEY or "+
			"AZURE_STORAGE_SAS_TOKEN, or AZURE_STORAGE_CONNECTION_STRING; its keys: %s", keys.KeyNames())
	}
	return account, err
}

func readAccount(s bucket.Secret) (storageAccount, error) {
	find := func(names ...string) string {
		var all []string
		for _, name := range names {
			all = append(all, "AZURE_STORAGE_"+name, "STORAGE_"+name, "AZURE_"+name, name)
		}
		return s.Find(all...)
	}
	if text := find("CONNECTION_STRING"); text != "" {
		return parseConnectionString(text)
	}
	return storageAccount{
		name:     find("ACCOUNT", "ACCOUNT_NAME"),
		key:      find("ACCOUNT_KEY", "ACCOUNT_ACCESS_KEY", "ACCESS_KEY", "KEY"),
		sas:      find("SAS_TOKEN", "ACCOUNT_SAS_TOKEN", "SAS_KEY", "SAS"),
		endpoint: find("SERVICE_ENDPOINT", "BLOB_ENDPOINT"),
	}, nil
}

// parseConnectionString stands in for the SDK's parser, which keeps the endpoint to itself.
func parseConnectionString(text string) (storageAccount, error) {
	fields := bucket.Secret{}
	for field := range strings.SplitSeq(strings.Trim(text, `"'`), ";") {
		name, value, _ := strings.Cut(field, "=")
		fields[strings.TrimSpace(name)] = value
	}
	account := storageAccount{
		name: fields.Find("AccountName"), key: fields.Find("AccountKey"),
		sas: fields.Find("SharedAccessSignature"), endpoint: fields.Find("BlobEndpoint"),
	}
	if account.key == "" && account.sas == "" {
		return account, fault.Errorf(fault.SecretInvalid,
			"the store's connection string has neither AccountKey nor SharedAccessSignature")
	}
	if suffix := fields.Find("EndpointSuffix"); account.endpoint == "" && suffix != "" && account.name != "" {
		account.endpoint = cmp.Or(fields.Find("DefaultEndpointsProtocol"), "https") + "://" + account.name + ".blob." + suffix
	}
	return account, nil
}

var accountPattern = regexp.MustCompile(`^[a-z0-9]{3,24}$`)

// complete derives the endpoint from the name, or the name from the endpoint.
func (a *storageAccount) complete() (err error) {
	if a.name != "" && !accountPattern.MatchString(a.name) {
		return fault.Errorf(fault.InvalidInput, "the name of a storage account is 3 to 24 lower-case letters and digits")
	}
	if a.endpoint == "" && a.name != "" {
		a.endpoint = a.name + ".blob.core.windows.net"
	}
	if a.endpoint, err = bucket.CleanEndpoint(a.endpoint); err != nil {
		return err
	}
	u, err := url.Parse(a.endpoint)
	if err != nil {
		return fault.With(fault.InvalidInput, err)
	}
	switch label, _, inHost := strings.Cut(u.Hostname(), ".blob."); {
	case inHost:
		label, _, _ = strings.Cut(label, ".")
		a.name = cmp.Or(a.name, label)
	case u.Path != "":
		a.name = cmp.Or(a.name, u.Path[1:])
	case a.name != "" && (bucket.IsLocalName(a.endpoint) || net.ParseIP(u.Hostname()) != nil):
		a.endpoint += "/" + a.name
	}
	if a.endpoint == "" || a.key != "" && a.name == "" {
		return fault.Errorf(fault.InvalidInput,
			"no storage account is named; give AZURE_STORAGE_ACCOUNT, or the endpoint https://ACCOUNT.blob.core.windows.net")
	}
	return nil
}

func (a *storageAccount) client(name string, transport *http.Transport) (*container.Client, error) {
	address := a.endpoint + "/" + name
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: bucket.StoreClient(transport),
		Retry:     policy.RetryOptions{MaxRetries: -1}, // store.WithRetry does it.
	}}
	switch {
	case a.key != "":
		key, err := container.NewSharedKeyCredential(a.name, a.key)
		if err != nil {
			return nil, fault.Errorf(fault.SecretInvalid, "the storage account's key is not base64; give it as Azure shows it")
		}
		return container.NewClientWithSharedKeyCredential(address, key, options)
	case a.sas != "":
		sas, err := url.ParseQuery(strings.TrimPrefix(a.sas, "?"))
		if err != nil || !sas.Has("sig") || strings.Contains(a.sas, "://") {
			return nil, fault.Errorf(fault.SecretInvalid, "the store's SAS token is not of the form sv=...&sig=...")
		}
		return container.NewClientWithNoCredential(address+"?"+sas.Encode(), options)
	case strings.HasPrefix(address, "http://"):
		return nil, fault.Errorf(fault.InvalidInput,
			"workload identity needs an https:// endpoint; for http://, give an account key or a SAS token")
	}
	chain, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
		ClientOptions: azcore.ClientOptions{Transport: bucket.IdentityClient(transport)},
		// AZURE_AUTHORITY_HOST is trusted as given; a private cloud cannot ask the public one about it.
		DisableInstanceDiscovery: true,
	})
	if err != nil {
		return nil, fault.Errorf(fault.InvalidInput, "read the Azure settings: %w", err)
	}
	return container.NewClient(address, &explainedCredential{chain: chain}, options)
}
