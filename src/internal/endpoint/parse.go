package endpoint

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// No error in this file quotes a part of the URL: one unescaped character in a password is enough
// to put the rest of it in the host, the port, the path or the query.
const escapeHint = "percent-encode any of @ : / ? & % in the password"

// Parse reads the URL of a PostgreSQL, MySQL or MariaDB server, or a DSN of Go's MySQL driver.
// Its errors have the reason InvalidInput and hold no part of the URL.
func Parse(url string) (Endpoint, error) {
	e, err := parse(url)
	if err != nil {
		return Endpoint{}, fault.Errorf(fault.InvalidInput, "the database URL is invalid: %w", err)
	}
	return e, nil
}

// schemes gives the engine of a URL.
var schemes = map[string]string{"postgres": Postgres, "postgresql": Postgres, "mysql": MySQL, "mysql2": MySQL, "mariadb": MySQL}

// dialect says whose URL it is, as drivers give one parameter different meanings.
type dialect struct {
	scheme string
	jdbc   bool
	// dsn is the form of Go's MySQL driver.
	dsn bool
}

// parse does without url.Parse, which takes neither several hosts nor a socket's directory, and
// cuts a password at "#" where libpq does not.
func parse(text string) (Endpoint, error) {
	text = strings.TrimSpace(text)
	var d dialect
	scheme, rest, found := strings.Cut(text, "://")
	d.scheme, d.jdbc = strings.CutPrefix(strings.ToLower(scheme), "jdbc:")
	// SQLAlchemy names its driver after a plus, and JDBC its way to pick a host after a colon.
	if d.scheme, _, _ = strings.Cut(d.scheme, "+"); d.jdbc {
		d.scheme, _, _ = strings.Cut(d.scheme, ":")
	}
	e := Endpoint{Engine: schemes[d.scheme]}
	isURL := found && e.Engine != ""
	switch {
	case !isURL && dsnPattern.MatchString(text):
		return parseDSN(text, false)
	case !isURL:
		return Endpoint{}, errors.New("it must begin with postgres://, postgresql://, mysql:// or mariadb://, or with jdbc: and one of them")
	case e.Engine == MySQL && dsnPattern.MatchString(rest):
		return parseDSN(rest, true)
	}
	rest, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	if strings.Contains(path, "@") {
		return Endpoint{}, errors.New("it has an @ after its first slash; " + escapeHint + ", and an @ in the database's name")
	}
	err := e.readAuthority(authority)
	if err == nil {
		e.Database, err = unescape(strings.TrimRight(path, "/"))
	}
	if err == nil {
		err = e.readQuery(query, d)
	}
	return e, err
}

func (e *Endpoint) readAuthority(authority string) (err error) {
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		if err := e.readLogin(authority[:at]); err != nil {
			return err
		}
		authority = authority[at+1:]
	}
	if authority, err = unescape(authority); err != nil {
		return err
	}
	if e.Hosts, err = parseHosts(authority); err != nil {
		return fmt.Errorf("%w; %s", err, escapeHint)
	}
	return nil
}

func (e *Endpoint) readLogin(login string) (err error) {
	user, password, _ := strings.Cut(login, ":")
	if e.User, err = unescape(user); err == nil {
		e.Password, err = unescape(password)
	}
	return err
}

func unescape(text string) (string, error) {
	text, err := url.PathUnescape(text)
	if err != nil || strings.ContainsRune(text, 0) {
		return "", errors.New("it has a % that is not followed by two hex digits, or a zero byte; " + escapeHint)
	}
	return text, nil
}

// parseHosts reads hosts that are separated by commas, each with or without a port.
func parseHosts(list string) ([]Host, error) {
	if list == "" {
		return nil, nil
	}
	var hosts []Host
	for text := range strings.SplitSeq(list, ",") {
		host, err := parseHost(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

var (
	hostPattern = regexp.MustCompile(`^(?:\[([^\]]+)\]|([\pL\pN._-]*))(?::([^:/]*))?$`)
	// A socket's directory may hold colons, as Cloud SQL's do.
	socketPattern = regexp.MustCompile(`^(/.*?)(?::(\d{1,5}))?$`)
)

func parseHost(text string) (Host, error) {
	if isIP(text) {
		return Host{Name: text}, nil
	}
	if match := socketPattern.FindStringSubmatch(text); match != nil {
		port, err := parsePort(match[2])
		return Host{Name: match[1], Port: port}, err
	}
	match := hostPattern.FindStringSubmatch(text)
	if text == "" || match == nil || (match[1] != "" && !isIP(match[1])) {
		return Host{}, errors.New("a host is not a name, an IP address or the path of a socket")
	}
	port, err := parsePort(match[3])
	return Host{Name: match[1] + match[2], Port: port}, err
}

func isIP(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func parsePort(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("a port is not a number from 1 to 65535")
	}
	return int(port), nil
}

// setHosts replaces the hosts. If none of the new ones has a port, a port that all the old ones shared stays.
func (e *Endpoint) setHosts(list string) error {
	hosts, err := parseHosts(list)
	if err != nil || hosts == nil {
		return err
	}
	if old := distinctPorts(e.Hosts); len(old) == 1 && slices.Equal(distinctPorts(hosts), []int{0}) {
		for i := range hosts {
			hosts[i].Port = old[0]
		}
	}
	e.Hosts = hosts
	return nil
}

func distinctPorts(hosts []Host) []int {
	return seq.Distinct(seq.Map(hosts, func(h Host) int { return h.Port }))
}

// setPorts takes one port for all hosts, or one for each.
func (e *Endpoint) setPorts(list string) error {
	if list == "" {
		return nil
	}
	if e.Hosts == nil {
		e.Hosts = []Host{{}}
	}
	ports := strings.Split(list, ",")
	if len(ports) != 1 && len(ports) != len(e.Hosts) {
		return fmt.Errorf("there are %d ports for %d hosts", len(ports), len(e.Hosts))
	}
	for i := range e.Hosts {
		port, err := parsePort(strings.TrimSpace(ports[i%len(ports)]))
		if err != nil {
			return err
		}
		e.Hosts[i].Port = port
	}
	return nil
}
