package mysql

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// The server's error numbers. Those below firstServerError are of the operating system and the storage engines.
const (
	firstServerError  = 1000
	databaseDenied    = 1044
	unknownDatabase   = 1049
	duplicateEntry    = 1062
	keyTooLong        = 1071
	badAutoIncrement  = 1075
	nothingToDrop     = 1091
	unknownThread     = 1094
	tooManyColumns    = 1117
	rowTooLarge       = 1118
	pluginMissing     = 1128
	tableDenied       = 1142
	unknownTable      = 1146
	lockWaitTimeout   = 1205
	deadlock          = 1213
	privilegeNeeded   = 1227
	dataTruncated     = 1265
	unknownCollation  = 1273
	unknownEngine     = 1286
	deprecatedSyntax  = 1287
	unknownTimeZone   = 1298
	unknownRoutine    = 1305
	unknownTrigger    = 1360
	definitionChanged = 1412
	tooManyPrepared   = 1461
	pluginNotLoaded   = 1524
	noPartitionForRow = 1526
	unknownEvent      = 1539
	unsafeToLog       = 1592
	mixedEngines      = 1785
	engineDisabled    = 3161
	unknownSRID       = 3548
	checkViolated     = 3819
)

var (
	// loginRefusals: a wrong password, a host that is not allowed, an expired or locked account, no TLS.
	loginRefusals = []uint16{1045, 1130, 1698, 1820, 1862, 3118, 3159, 3955, 4151}
	// permissionErrors: on a database, table, column or routine; KILL; a global privilege; triggers under binary logging.
	permissionErrors = []uint16{databaseDenied, tableDenied, 1143, 1370, 1095, privilegeNeeded, 1419}
	// brokenView: it reads what is gone, or it has no definer, so that the server cannot tell.
	brokenView = []uint16{1356, 1449}
	// optionIgnored are the warnings of a CREATE TABLE that went through without one of its options.
	optionIgnored = []uint16{1478, 1618}
	// diskFull: of the disk, a table, or a sort file.
	diskFull = []uint16{1021, 1114, 1878, 3675}
	// environmentErrors say nothing about a statement: files, memory, limits, a shutdown, a kill, the network, replication,
	// a read-only server.
	environmentErrors = []uint16{
		1004, 1006, 1010, 1015, 1016, 1017, 1018, 1023, 1024, 1026, 1028, 1030, 1036, 1037, 1038, 1040, 1041, 1047, 1053,
		1135, 1152, 1153, 1158, 1159, 1160, 1161, 1180, 1181, 1194, 1195, 1197, 1203, lockWaitTimeout, 1206, deadlock,
		1226, 1290, 1296, 1297, 1317, 1436, 1534, 1598, 1637, 1705, 1836, 1927, 1969, 2006, 2013, 3024, 3100, 3101,
		3169, 3170, 4031,
	}
	// environmentStates are the SQLSTATEs of the same, for numbers that MySQL and MariaDB use differently.
	environmentStates = []string{"08S01", "HY001", "70100"}
	// featureMissing: a character set, a collation, a storage engine, a plugin, a table option or a data type of
	// one, a spatial reference system, a keyring, or pages that are large enough.
	featureMissing = []uint16{
		1115, unknownCollation, unknownEngine, engineDisabled, 1289, pluginMissing, pluginNotLoaded, 1911, 4161,
		unknownSRID, 3185, rowTooLarge,
	}
)

// engineError matches the errors that only pass on a number from the storage engine or the operating system.
var engineError = regexp.MustCompile(`^Error (?:1005|1025|1030|1296)\b.*(?:errno:|Got error) (-?\d+)`)

// engineRefusals are those of such numbers that are about the statement: a duplicate name, something
// unsupported, a row that is too large, wrong options, and foreign keys.
var engineRefusals = []int64{121, 131, 138, 139, 140, 150, 152}

var (
	outOfMemory = regexp.MustCompile(`(?i)out of memory|memory limit|cannot allocate memory`)
	noSpace     = regexp.MustCompile(`No space left on device|Disk quota exceeded|error 28\b`)
)

func errorCode(err error) uint16 {
	if e, ok := errors.AsType[*gomysql.MySQLError](err); ok {
		return e.Number
	}
	return 0
}

func isCode(err error, codes ...uint16) bool { return slices.Contains(codes, errorCode(err)) }

func isDiskFull(err error) bool {
	return isCode(err, diskFull...) || errorCode(err) != 0 && noSpace.MatchString(serverMessage(err))
}

// isRefusal says whether the server turned down a statement for what it said, and not for lack of
// resources, a shutdown or a broken connection.
func isRefusal(err error) bool {
	e, ok := errors.AsType[*gomysql.MySQLError](err)
	if !ok || e.Number < firstServerError || isDiskFull(e) || outOfMemory.MatchString(e.Message) {
		return false
	}
	if match := engineError.FindStringSubmatch(e.Error()); match != nil {
		return slices.Contains(engineRefusals, number(match[1]))
	}
	if e.Number == 1290 && strings.Contains(e.Message, "--skip-") { // a part of the server that is switched off
		return true
	}
	return !isCode(e, environmentErrors...) && !slices.Contains(environmentStates, string(e.SQLState[:]))
}

// explain gives a server's error a reason. One that has a reason stays as it is.
func explain(err error) error {
	switch {
	case err == nil || fault.Of(err) != fault.Failed:
	case isCode(err, permissionErrors...):
		return fault.With(fault.PermissionDenied, err)
	case isCode(err, unknownDatabase):
		return fault.With(fault.DatabaseMissing, err)
	case errors.Is(err, gomysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn):
		return fmt.Errorf("lost the connection to the server: %w", err)
	}
	return err
}

// serverMessage returns the server's own words in an error, without what was wrapped around them.
func serverMessage(err error) string {
	if e, ok := errors.AsType[*gomysql.MySQLError](err); ok {
		return e.Error()
	}
	return fmt.Sprint(err)
}
