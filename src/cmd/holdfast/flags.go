package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/store"
)

// repositoryFlags name a repository, and say how many connections work on it.
type repositoryFlags struct {
	config store.Config
	caFile string
	// mayCreate says that a folder which does not exist is a new repository.
	mayCreate bool
	jobs      count
}

func (f *repositoryFlags) add(cmd *cobra.Command, name string) {
	flags := cmd.Flags()
	flags.StringVar(&f.config.URL, name, "", "the repository: a path, or a store's URL such as s3://bucket/prefix")
	flags.StringVar(&f.config.Endpoint, "endpoint", "", "the store's address, if it is not the cloud's own")
	flags.StringVar(&f.config.Region, "region", "", "the bucket's region")
	flags.BoolVar(&f.config.PathStyle, "path-style", false, "put the bucket in the path, not in the host name")
	flags.StringVar(&f.caFile, "store-ca", "", "a PEM `file` of CAs to trust for the store")
	mustHave(cmd, name)
}

func (f *repositoryFlags) addJobs(cmd *cobra.Command) {
	f.jobs = count(ownLimits().jobs())
	cmd.Flags().VarP(&f.jobs, "jobs", "j", "how many connections move rows")
}

// with runs work on the repository.
func (f *repositoryFlags) with(ctx context.Context, out *console, work func(backup.Service) error) error {
	config := f.config
	var err error
	if config.URL, err = checkLocation(config.URL, !f.mayCreate); err != nil {
		return err
	}
	if f.caFile != "" {
		ca, err := readFile("--store-ca", f.caFile, endpoint.MaxFileBytes)
		if err != nil {
			return err
		}
		config.CA = []byte(ca)
	}
	return withService(ctx, config, out.work(int(f.jobs)), func(s backup.Service) error {
		err := work(s)
		if fault.Of(err) == fault.NoBackup {
			if hint := whereElse(ctx, s.Repository); hint != "" {
				return fmt.Errorf("%w; %s", err, hint)
			}
		}
		return err
	})
}

// serverFlags name a database server.
type serverFlags struct {
	name, url, passwordFile string
}

func (f *serverFlags) add(cmd *cobra.Command, name string) {
	f.addOptional(cmd, name)
	mustHave(cmd, name)
}

func (f *serverFlags) addOptional(cmd *cobra.Command, name string) {
	f.name = name
	cmd.Flags().StringVar(&f.url, name, "", "the server's `URL`: postgres://user@host/database or mysql://user@host/database")
	cmd.Flags().StringVar(&f.passwordFile, "password-file", "", "a `file` that holds the password, in place of the URL, PGPASSWORD or MYSQL_PWD")
}

func (f *serverFlags) endpoint() (endpoint.Endpoint, error) {
	at, err := endpoint.Parse(f.url)
	if err != nil {
		return at, fmt.Errorf("--%s: %w", f.name, err)
	}
	if f.passwordFile != "" {
		password, err := readFile("--password-file", f.passwordFile, endpoint.MaxPasswordBytes)
		if err != nil {
			return at, err
		}
		at.Password = finalBlankLines.ReplaceAllString(password, "")
	}
	return at, at.CheckFiles()
}

// finalBlankLines leaves the spaces on a password's own line, as they may belong to it.
var finalBlankLines = regexp.MustCompile(`[\r\n]\s*$`)

// choiceFlags pick a backup and open it.
type choiceFlags struct {
	id, before, at string
	identityFiles  []string
	// identityTexts are what choice has read from those files.
	identityTexts []string
}

func (f *choiceFlags) add(cmd *cobra.Command, byDefault string) {
	cmd.Flags().StringVar(&f.id, "backup", "", "the backup's `ID` (default: "+byDefault+")")
	f.addIdentity(cmd)
}

func (f *choiceFlags) addIdentity(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.identityFiles, "identity", "i", nil, "a `file` of age private keys; may be repeated")
}

func (f *choiceFlags) addTimes(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.before, "before", "", "take the newest good backup from no later than this `time`, such as 2026-01-02T15:04:05Z")
	cmd.Flags().StringVar(&f.at, "at", "", "replay the archive to this `time`, such as 2026-01-02T15:04:05.5Z, or to the latest")
	cmd.MarkFlagsMutuallyExclusive("backup", "before", "at")
	complete(cmd, "at", latest)
}

func (f *choiceFlags) choice() (backup.Choice, error) {
	choice := backup.Choice{ID: strings.TrimSpace(f.id)}
	var err error
	if choice.Before, err = parseTime("--before", f.before); err != nil {
		return choice, err
	}
	if choice.Latest = strings.EqualFold(strings.TrimSpace(f.at), latest); !choice.Latest {
		if choice.At, err = parseTime("--at", f.at); err != nil {
			return choice, fmt.Errorf("%w, or %s", err, latest)
		}
	}
	for _, path := range f.identityFiles {
		text, err := readFile("--identity", path, endpoint.MaxFileBytes)
		if err != nil {
			return choice, err
		}
		identities, err := repository.ParseIdentities(text)
		if err != nil {
			return choice, fmt.Errorf("--identity %s: %w", path, err)
		}
		choice.Identities, f.identityTexts = append(choice.Identities, identities...), append(f.identityTexts, text)
	}
	return choice, nil
}

const latest = "latest"

// zoneInHours matches the end of a time as psql prints it.
var zoneInHours = regexp.MustCompile(`:\d\d(\.\d+)?[-+]\d\d$`)

// parseTime returns the zero time for no text.
func parseTime(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	exact := strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	if zoneInHours.MatchString(exact) {
		exact += ":00"
	}
	t, err := time.Parse(time.RFC3339, exact)
	if err != nil || t.IsZero() {
		return t, fault.Errorf(fault.InvalidInput, "%s %q is not a date and time with its zone, such as 2026-01-02T15:04:05Z", flag, text)
	}
	return t, nil
}

// recipientFlags name the keys to encrypt to.
type recipientFlags struct {
	keys, files []string
}

func (f *recipientFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.keys, "recipient", "r", nil, "encrypt to this age public `key`; may be repeated")
	cmd.Flags().StringArrayVarP(&f.files, "recipients-file", "R", nil, "encrypt to the age public keys in this `file`; may be repeated")
}

func (f *recipientFlags) recipients() (repository.Recipients, error) {
	texts := slices.Clone(f.keys)
	for _, path := range f.files {
		text, err := readFile("--recipients-file", path, endpoint.MaxFileBytes)
		if err != nil {
			return repository.Recipients{}, err
		}
		texts = append(texts, text)
	}
	return repository.ParseRecipients(texts...)
}

// policyFlags are a retention policy.
type policyFlags struct {
	count, daily, weekly, monthly, yearly count
	within                                span
	timeZone                              string
}

func (f *policyFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(&f.count, "retention", "how many of the newest good backups to keep; without it, nothing is pruned")
	flags.Var(&f.daily, "keep-daily", "also keep the last backup of this many days")
	flags.Var(&f.weekly, "keep-weekly", "also keep the last backup of this many weeks")
	flags.Var(&f.monthly, "keep-monthly", "also keep the last backup of this many months")
	flags.Var(&f.yearly, "keep-yearly", "also keep the last backup of this many years")
	flags.Var(&f.within, "keep-within", "also keep all backups at most this much older than the newest")
	flags.StringVar(&f.timeZone, "time-zone", "UTC", "where days begin, for --keep-daily and the like")
}

func (f *policyFlags) policy() (repository.Policy, error) {
	p := repository.Policy{
		Count: int(f.count), Daily: int(f.daily), Weekly: int(f.weekly), Monthly: int(f.monthly), Yearly: int(f.yearly),
		Within: time.Duration(f.within),
	}
	if p.Count == 0 && (p.Daily != 0 || p.Weekly != 0 || p.Monthly != 0 || p.Yearly != 0 || p.Within != 0) {
		return p, fault.Errorf(fault.InvalidInput, "the --keep flags keep backups on top of --retention, so give that too")
	}
	var err error
	p.Location, err = time.LoadLocation(f.timeZone)
	return p, fault.With(fault.InvalidInput, err)
}

// count is a flag's value of at least one.
type count int

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "N" }

func (c *count) Set(s string) error {
	n, err := strconv.Atoi(s)
	if err != nil || n < 1 {
		return errors.New("it must be a whole number, at least 1")
	}
	*c = count(n)
	return nil
}

// span is a flag's length of time, which is not negative.
type span time.Duration

func (s *span) Type() string { return "duration" }

// String gives zero as "0", for which the help shows no default.
func (s *span) String() string {
	if *s == 0 {
		return "0"
	}
	return time.Duration(*s).String()
}

func (s *span) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("it must be a duration such as 90s or 48h, and must not be negative")
	}
	*s = span(d)
	return nil
}

// format is the value of --output.
type format struct{ json bool }

func (f *format) add(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "text or json")
	complete(cmd, "output", "text", "json")
}

func (f *format) Type() string { return "format" }

func (f *format) String() string {
	if f.json {
		return "json"
	}
	return "text"
}

func (f *format) Set(s string) error {
	if f.json = s == "json"; !f.json && s != "text" {
		return errors.New("it must be text or json")
	}
	return nil
}

func readFile(flag, path string, limit int64) (string, error) {
	if holdsPrivateKey(path) {
		return "", fault.Errorf(fault.InvalidInput, "%s takes the name of a file, not the key itself", flag)
	}
	saved, err := endpoint.ReadFile(path, limit)
	if err != nil {
		return "", fault.Errorf(fault.InvalidInput, "%s: %w", flag, err)
	}
	return endpoint.PlainText(saved), nil
}

func mustHave(cmd *cobra.Command, flag string) {
	cobra.CheckErr(cmd.MarkFlagRequired(flag))
}

func complete(cmd *cobra.Command, flag string, choices ...string) {
	completeWith(cmd, flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func completeWith(cmd *cobra.Command, flag string, completion cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, completion))
}

// holdsPrivateKey finds a key that was given in place of a name, also amid the comments of its file.
func holdsPrivateKey(value string) bool { return strings.Contains(value, "AGE-SECRET-KEY-") }
