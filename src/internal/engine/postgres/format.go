package postgres

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// The types in this file are part of the stored format.

// databaseDetail is what a restore needs to know besides pg_dump's archive.
type databaseDetail struct {
	// DumpMajor is the version of pg_dump, which the pg_restore that reads its archive must reach.
	DumpMajor  int        `json:"dumpMajor"`
	Locale     locale     `json:"locale"`
	Properties properties `json:"properties"`
	Extensions []text     `json:"extensions,omitempty"`
	// Collations are those of the operating system or ICU that the schema names.
	Collations    []text `json:"collations,omitempty"`
	Tablespaces   []text `json:"tablespaces,omitempty"`
	ForeignTables bool   `json:"foreignTables,omitempty"`
	Roles         []role `json:"roles"`
}

// locale is fixed when a database is made.
type locale struct {
	Encoding string `json:"encoding"`
	Collate  string `json:"collate"`
	Ctype    string `json:"ctype"`
	// Provider is "c" for the C library, "i" for ICU and "b" for the built-in one; Name is the locale
	// of the last two.
	Provider string `json:"provider"`
	Name     string `json:"name,omitempty"`
	ICURules string `json:"icuRules,omitempty"`
}

// properties are what a database has outside itself, and pg_dump leaves out.
type properties struct {
	Owner           text      `json:"owner"`
	Comment         text      `json:"comment,omitempty"`
	ConnectionLimit int32     `json:"connectionLimit"`
	Grants          []grant   `json:"grants,omitempty"`
	Settings        []setting `json:"settings,omitempty"`
}

type grant struct {
	// Role is empty for PUBLIC.
	Role      text   `json:"role,omitempty"`
	Privilege string `json:"privilege"`
	Grantable bool   `json:"grantable,omitempty"`
}

type setting struct {
	// Role is empty for a setting that holds for all.
	Role  text `json:"role,omitempty"`
	Name  text `json:"name"`
	Value text `json:"value"`
}

// role is a role of the source server. Its password is never read.
type role struct {
	Name      text   `json:"name"`
	Login     bool   `json:"login,omitempty"`
	Superuser bool   `json:"superuser,omitempty"`
	MemberOf  []text `json:"memberOf,omitempty"`
	// Owner, Grantee and InPolicy say how this database refers to the role.
	Owner    bool `json:"owner,omitempty"`
	Grantee  bool `json:"grantee,omitempty"`
	InPolicy bool `json:"inPolicy,omitempty"`

	BypassRLS bool `json:"bypassRLS,omitempty"`
	NoInherit bool `json:"noInherit,omitempty"`
	// AdminOf, NoInheritFrom and NoSetTo are the groups of MemberOf whose grant has those options.
	AdminOf       []text `json:"adminOf,omitempty"`
	NoInheritFrom []text `json:"noInheritFrom,omitempty"`
	NoSetTo       []text `json:"noSetTo,omitempty"`
	// Settings hold in every database. Each is name=value.
	Settings []text `json:"settings,omitempty"`
}

// tableDetail says how a table's rows were read. The rows of a partitioned table's partitions are
// all its own, since a row may belong in another partition after a restore.
type tableDetail struct {
	relationName
	// Columns leave out generated ones. They are named, as their order may differ after a restore.
	Columns []tableColumn `json:"columns"`
	Binary  bool          `json:"binary,omitempty"`
	// Preamble is the number of bytes of SQL that stand before the rows in each chunk, unless Packed.
	Preamble int64 `json:"preamble"`
	// Packed says that the chunks hold other tables too, each as a COPY in text format that ends with \.
	Packed bool `json:"packed,omitempty"`
	// InArchive says that pg_dump took the rows, and there are no chunks.
	InArchive bool `json:"inArchive,omitempty"`
	// Parts are the table, its partitions and all that belongs to them, each as "catalog OID", which
	// is how the archive's table of contents lists them.
	Parts []string `json:"parts"`
}

type relationName struct {
	Schema text `json:"schema"`
	Name   text `json:"name"`
}

func (n relationName) sql() string    { return quote(n.Schema) + "." + quote(n.Name) }
func (n relationName) String() string { return n.Schema.String() + "." + n.Name.String() }

type tableColumn struct {
	Name text `json:"name"`
	// Type is the name of the column's binary form, in a binary table.
	Type string `json:"type,omitempty"`
	// Cast is the type that the column is read as, if not its own.
	Cast string `json:"cast,omitempty"`
}

// text is a string in the database's encoding. JSON has only UTF-8, so other bytes go as {"base64": …}.
type text string

type encodedText struct {
	Base64 []byte `json:"base64"`
}

func (t text) String() string { return strings.ToValidUTF8(string(t), "?") }

func (t text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(encodedText{[]byte(t)})
}

func (t *text) UnmarshalJSON(data []byte) error {
	if len(data) == 0 || data[0] != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var encoded encodedText
	err := json.Unmarshal(data, &encoded)
	*t = text(encoded.Base64)
	return err
}
