package mysql

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"
)

// rowFreeStatement matches the statements that neither carry nor read a row, so that no error about one quotes a row.
var rowFreeStatement = regexp.MustCompile(
	`^(?i:\s*(CREATE|DROP|RENAME|SHOW|USE|LOCK|UNLOCK|GRANT|KILL|START|CHANGE REPLICATION|RESET|ALTER DATABASE)\b|SET [^@])`)

// valueFreeErrors are the errors, besides those of the environment and of permissions, whose text has names and
// figures but no value.
var valueFreeErrors = []uint16{
	1005, 1022, 1025, 1031, 1048, unknownDatabase, 1054, 1061, 1069, 1070, keyTooLong, 1072, badAutoIncrement, 1089,
	nothingToDrop, tooManyColumns, rowTooLarge, 1121, pluginMissing, 1136, unknownTable, 1167, 1170, 1191, 1214, 1215,
	1235, 1239, 1252, 1263, 1264, dataTruncated, unknownCollation, 1283, unknownRoutine, 1356, 1364, 1406,
	definitionChanged, 1416, 1449, 1451, 1452, 1478, 1503, 1506, pluginNotLoaded, 1553, 1709, 1812, 1814, 1821, 1822,
	1823, 1824, 1825, 1826, 1830, 1845, 1846, 1901, 1932, 3105, 3734, 3780, 3813, 3814, 3815, 3818, checkViolated,
	3822, 3823, 4025, 6125,
}

// valueQuotingErrors are the errors that quote a value. What the groups match is safe to keep. A value may imitate
// the text that follows it, so the last place where that text fits counts.
var valueQuotingErrors = []*regexp.Regexp{
	regexp.MustCompile(`(?s)^(Duplicate entry )'.*'( for key '[^']*')$`),
	regexp.MustCompile(`(?s)^((?:Truncated i|I)ncorrect \w+ value: )'.*'( for column \S+ at row \d+)$`),
	regexp.MustCompile(`(?s)^((?:Truncated i|I)ncorrect \w+ value: ).*()$`),
	regexp.MustCompile(`(?s)^(Table has no partition for value ).*()$`),
	regexp.MustCompile(`(?s)^(You have an error in your SQL syntax).*()$`),
	regexp.MustCompile(`(?s)^(Invalid JSON text|Invalid \w+ character string).*()$`),
}

const valueWithheld = "(value withheld)"

// redact takes every row's value and password from the server's answer to a statement. All errors of a
// session pass through it. The text of an error that is not known to be safe is withheld whole.
func redact(statement string, err error) error {
	e, ok := errors.AsType[*gomysql.MySQLError](err)
	if !ok {
		return err
	}
	safe := *e
	safe.Message = withoutPasswords(e.Message)
	if rowFreeStatement.MatchString(statement) ||
		isCode(e, slices.Concat(valueFreeErrors, permissionErrors, environmentErrors, diskFull)...) ||
		e.Number < firstServerError {
		return &safe
	}
	safe.Message = "the server's message is withheld, as it may quote a row; `perror` explains the number"
	for _, pattern := range valueQuotingErrors {
		if match := pattern.FindStringSubmatch(e.Message); match != nil {
			safe.Message = strings.TrimSpace(match[1]) + " " + valueWithheld + match[2]
			return &safe
		}
	}
	if shortage := outOfMemory.FindString(e.Message) + noSpace.FindString(e.Message); shortage != "" {
		safe.Message = shortage
	}
	return &safe
}

// passwords matches those in a FEDERATED table's URL, in the options of CONNECT and Spider, and in account statements.
var passwords = regexp.MustCompile(`(?i)(://[^:/@'\s]*:)[^'\s]*(@)` +
	`|(\b(?:password|pwd)=)[^'",;\s]+` +
	`|(\b(?:IDENTIFIED(?: WITH \S+)? (?:BY|AS)|\w*PASSWORD\s*[=(]?)\s*)(?:'(?:[^'\\]|\\.|'')*'|"[^"]*")`)

func withoutPasswords(sql string) string { return passwords.ReplaceAllString(sql, "$1$3$4***$2") }
