// Package bucket holds what the object stores share: URLs, Secrets, HTTP clients, uploads in parts and error messages.
package bucket

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// Location is where in an object store a Store has its root.
type Location struct {
	scheme, Bucket string
	// Prefix is empty or ends in a slash.
	Prefix   string
	Endpoint string
}

var bucketPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// ParseURL reads a URL of the given form. It never quotes the URL, in which someone may have put keys.
func ParseURL(rawURL, form string) (Location, url.Values, error) {
	u, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || u.User != nil || u.Fragment != "" || !bucketPattern.MatchString(u.Host) {
		return Location{}, nil, fault.Errorf(fault.InvalidInput,
			"the store's URL is not of the form %s; give an endpoint and keys apart from it", form)
	}
	l := Location{scheme: u.Scheme, Bucket: u.Host}
	segments := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	if l.Prefix, err = store.FolderPrefix(strings.Join(segments, "/")); err != nil {
		return Location{}, nil, fault.Errorf(fault.InvalidInput, `the store's URL has "." or ".." or stray bytes in its prefix`)
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return Location{}, nil, fault.Errorf(fault.InvalidInput, "the query of the store's URL is malformed")
	}
	return l, query, nil
}

// RejectS3Settings fails if config has a region or path style, or the URL's query has a parameter that is not named.
func (l Location) RejectS3Settings(config store.Config, query url.Values, parameters ...string) error {
	if strings.TrimSpace(config.Region) != "" {
		return fault.Errorf(fault.InvalidInput, "a region applies to s3:// only; remove it for %s://", l.scheme)
	}
	if config.PathStyle {
		return fault.Errorf(fault.InvalidInput, "path style applies to s3:// only; remove it for %s://", l.scheme)
	}
	for name := range query {
		if !slices.Contains(parameters, name) {
			return fault.Errorf(fault.InvalidInput,
				"the store's URL has the parameter %q; %s:// takes %s", name, l.scheme, strings.Join(parameters, " and "))
		}
	}
	return nil
}

// place names the store and its endpoint in messages.
func (l Location) place() string {
	return strings.TrimSuffix(l.scheme+"://"+l.Bucket+"/"+l.Prefix, "/") + " at " + cmp.Or(l.Endpoint, "AWS")
}

// CleanEndpoint checks an endpoint, and returns it with a scheme and without a final slash.
func CleanEndpoint(endpoint string) (string, error) {
	if endpoint = strings.TrimSpace(endpoint); endpoint == "" {
		return "", nil
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		return "", fault.Errorf(fault.InvalidInput, "the store's endpoint is not of the form https://host:port or http://host:port")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// IsLocalName reports a host such as a Service, under which DNS has no name for a bucket or an account.
func IsLocalName(endpoint string) bool {
	u, err := url.Parse(endpoint)
	if err != nil || u.Host == "" {
		return false
	}
	host := strings.TrimSuffix(u.Hostname(), ".")
	return !strings.Contains(host, ".") || strings.Contains(host+".", ".svc.")
}

// ListFolder returns what store.Store's List does. list visits the whole keys of the objects and sub-folders under a prefix.
func (l Location) ListFolder(folder string, list func(prefix string, visit func(key string)) error) ([]string, error) {
	prefix, err := store.FolderPrefix(folder)
	if err != nil {
		return nil, err
	}
	var names []string
	err = list(l.Prefix+prefix, func(key string) {
		// Consoles make an object with the folder's own name.
		if name, ok := strings.CutPrefix(key, l.Prefix+prefix); ok && name != "" && name != "/" {
			names = append(names, name)
		}
	})
	slices.Sort(names)
	return slices.Compact(names), err
}
