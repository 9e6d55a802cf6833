package dumparchive

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// EndOfRows ends the data of a COPY in a script.
const EndOfRows = "\\.\n"

// Header is what pg_restore --verbose says before each entry of a script. In a name, a line break is a space.
type Header struct {
	ID                        int
	Kind, Schema, Name, Owner string
}

// Item is one statement of a script.
type Item struct {
	// Header is that of the entry that the statement stands in. It is zero before the first.
	Header
	// SQL ends with a semicolon, unless it is a COPY.
	SQL string
	// Rows is the data of a COPY FROM stdin, and else nil. What is not read of it is skipped.
	Rows io.Reader
}

var (
	idComment   = regexp.MustCompile(`^-- TOC entry (\d+) `)
	nameComment = regexp.MustCompile(`^-- (?:Data for )?Name: (.*); Type: ([A-Z ]+); Schema: (.*); Owner: (.*?)(?:; Tablespace: .*)?\n`)
	// skippedLine is psql's own; or a setting that an older server lacks, and that Holdfast's sessions have
	// anyway; or a transaction around large objects, which would end the caller's.
	skippedLine = regexp.MustCompile(`^(\\|--|\s*$|SET transaction_timeout = 0;\n|BEGIN;\n|COMMIT;\n)`)
)

// ReadItems passes a script's statements to take, without psql. That lets them share a transaction with the caller's
// own, and keeps a backslash command in a backup from running on this machine.
func ReadItems(script io.Reader, take func(Item) error) error {
	r := scriptReader{lines: bufio.NewReaderSize(script, 64<<10)}
	for {
		item, err := r.next()
		if err == io.EOF { //nolint:errorlint // only a bare EOF is the end of a stream
			return nil
		} else if err != nil {
			return err
		}
		if err := take(item); err != nil {
			return err
		}
	}
}

type scriptReader struct {
	lines  *bufio.Reader
	header Header
	rows   *copyData
}

func (r *scriptReader) next() (Item, error) {
	if r.rows != nil {
		if _, err := io.Copy(io.Discard, r.rows); err != nil {
			return Item{}, err
		}
		r.rows = nil
	}
	var statement statementScanner
	for {
		line, err := r.lines.ReadString('\n')
		begun := statement.sql.Len() > 0
		switch {
		case errors.Is(err, io.EOF) && (begun || line != ""):
			return Item{}, io.ErrUnexpectedEOF
		case err != nil:
			return Item{}, err
		case !begun && skippedLine.MatchString(line):
			r.readComment(line)
		case statement.add(line):
			return r.item(strings.TrimSpace(statement.sql.String())), nil
		}
	}
}

func (r *scriptReader) readComment(line string) {
	if m := idComment.FindStringSubmatch(line); m != nil {
		r.header = Header{}
		r.header.ID, _ = strconv.Atoi(m[1])
	} else if m := nameComment.FindStringSubmatch(line); m != nil {
		r.header.Name, r.header.Kind, r.header.Owner = m[1], m[2], m[4]
		if m[3] != "-" {
			r.header.Schema = m[3]
		}
	}
}

func (r *scriptReader) item(sql string) Item {
	if !strings.HasPrefix(sql, "COPY ") || !strings.HasSuffix(sql, " FROM stdin;") {
		return Item{Header: r.header, SQL: sql}
	}
	r.rows = &copyData{lines: r.lines}
	return Item{r.header, strings.TrimSuffix(sql, ";"), r.rows}
}

// copyData reads the rows of a COPY in a script, up to the line that ends them.
type copyData struct {
	lines *bufio.Reader
	line  []byte
	ended bool
}

func (c *copyData) Read(p []byte) (int, error) {
	n := 0
	for n < len(p) && !c.ended {
		if len(c.line) == 0 {
			line, err := c.lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			if err != nil {
				return n, err
			}
			if c.ended = string(line) == EndOfRows; !c.ended {
				c.line = line
			}
		}
		copied := copy(p[n:], c.line)
		n, c.line = n+copied, c.line[copied:]
	}
	if c.ended {
		return n, io.EOF
	}
	return n, nil
}
