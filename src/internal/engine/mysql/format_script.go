package mysql

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// A script is definitions as the mysql client reads them. A comment before each says what it is and
// how long, so that reading it back takes no parser of SQL.
const headerPrefix = "-- holdfast "

type header struct {
	definition
	Bytes int `json:"bytes"`
}

// scriptPreamble lets MariaDB's client make tables and load rows that the source took with its checks off.
// MySQL has no such setting that every user may change.
func scriptPreamble(flavor string) string {
	if flavor == mariaDB {
		return "SET innodb_strict_mode = 0, check_constraint_checks = 0;\n"
	}
	return ""
}

func writeScript(w io.Writer, definitions []definition) error {
	out := bufio.NewWriter(w)
	for _, d := range definitions {
		h := header{d, len(d.SQL)}
		h.SQL = nil
		line, err := json.Marshal(h)
		if err != nil {
			return err
		}
		delimiter := ";;"
		for n := 0; bytes.Contains(d.SQL, []byte(delimiter)); n++ {
			delimiter = fmt.Sprintf("//%d//", n)
		}
		fmt.Fprintf(out, "%s;\nDELIMITER %s\n%s%s\n%s\n%[2]s\nDELIMITER ;\n\n", d.Dialect.sql(), delimiter, headerPrefix,
			line, d.SQL)
	}
	return out.Flush()
}

func readScript(r io.Reader) ([]definition, error) {
	script, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	var definitions []definition
	for {
		_, rest, found := bytes.Cut(script, []byte("\n"+headerPrefix))
		if !found {
			return definitions, nil
		}
		line, rest, _ := bytes.Cut(rest, []byte("\n"))
		var h header
		if json.Unmarshal(line, &h) != nil || h.Bytes < 0 || h.Bytes > len(rest) {
			return nil, fault.Errorf(fault.Damaged, "the schema has a bad header: %.80q", line)
		}
		h.SQL, script = rest[:h.Bytes], rest[h.Bytes:]
		definitions = append(definitions, h.definition)
	}
}
