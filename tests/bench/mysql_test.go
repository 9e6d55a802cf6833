//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

// mysqlCases compare Holdfast with the vendor's tools, and with mydumper and myloader.
type mysqlCases struct {
	*suite
	bin, mydumperBin, zstd string
	// optionFile has the password for mydumper and myloader.
	optionFile string
}

func TestMySQL(t *testing.T) {
	e := &mysql{}
	c := mysqlCases{
		suite: newSuite(t, e), bin: testenv.Bin(t, e.tool()), mydumperBin: testenv.Bin(t, "mydumper"),
		zstd: filepath.Join(testenv.Bin(t, "age"), "zstd"), optionFile: filepath.Join(t.TempDir(), "my.cnf"),
	}
	options := "[client]\npassword=" + testenv.MySQLPassword + "\n"
	// MariaDB's client library needs a plugin to log in to MySQL, and does not look where it was unpacked.
	if dirs, _ := filepath.Glob(filepath.Join(c.mydumperBin, "../root/usr/lib/*/libmariadb3/plugin")); len(dirs) > 0 {
		options += "plugin-dir=" + dirs[0] + "\n"
	}
	require.NoError(t, os.WriteFile(c.optionFile, []byte(options), 0o600))
	publishVersions(t, "MySQL", filepath.Join(c.bin, "mysqld"), filepath.Join(c.bin, "mysqldump"),
		filepath.Join(c.mydumperBin, "mydumper"), c.zstd)
	t.Run("backup", c.backupCase)
	t.Run("restore", c.restoreCase)
	t.Run("distant", func(t *testing.T) { c.overSlowLink(t, "MySQL", c.mysqldump) })
	t.Run("row", c.rowCase)
	t.Run("many", func(t *testing.T) { c.manyTables(t, "MySQL") })
	t.Run("tenfold", func(t *testing.T) { c.tenfold(t, "MySQL") })
	t.Run("s3", func(t *testing.T) { c.toS3(t, "MySQL", c.mysqldump) })
}

func (c mysqlCases) backupCase(t *testing.T) {
	c.open(t, "shop")
	shop := c.local("shop")
	ours, stock, parallel, baseline := c.holdfastDump(t, shop), c.mysqldump(shop), c.mydumper(shop), c.baseline()
	publishCase(t, "MySQL: back up the shop", c.runInTurn(t, ours.candidate, stock.candidate, parallel.candidate, baseline),
		speedupAtLeast(1.3, ours.result, stock.result),
		speedup(ours.result, parallel.result),
		shareOfBaseline(ours.result, baseline.result),
		memoryTarget(ours.result))
}

func (c mysqlCases) restoreCase(t *testing.T) {
	c.open(t, "shop")
	files := c.mydumper(c.local("shop"))
	c.restoreCases(t, "MySQL", 1.4, files, c.peerRestore(files, fmt.Sprintf("`myloader -t %d --enable-binlog`", workers),
		c.mydumperCommand("myloader", c.port, "--enable-binlog", "--database", restored, "--directory", files.path)))
}

func (c mysqlCases) rowCase(t *testing.T) {
	c.open(t, "big_row")
	c.server.Exec(t, "", "SET GLOBAL max_allowed_packet = 1 << 30")
	backup := c.holdfastDump(t, c.local("big_row"))
	restore := c.holdfastRestore(backup)
	results := c.runInTurn(t, backup.candidate, restore)
	peak := max(backup.peak, restore.peak) / mebibyte
	publishCase(t, fmt.Sprintf("MySQL: a row of %g MB", float64(bigRowBytes())/1e6), results,
		[]string{"peak RSS", fmt.Sprintf("%.0f MiB", peak), "under 512 MiB", verdict(peak < 512)})
}

func (c mysqlCases) mysqldump(from source) dump {
	return c.peerDump(from, "`mysqldump --single-transaction` into `zstd -1`", func(path string) [][]string {
		return [][]string{c.vendorCommand("mysqldump", from.port, "--single-transaction", "--set-gtid-purged=OFF", from.db),
			{c.zstd, "-1", "-q", "-o", path}}
	})
}

func (c mysqlCases) mydumper(from source) dump {
	return c.peerDump(from, fmt.Sprintf("`mydumper -t %d`, uncompressed", workers), func(path string) [][]string {
		return [][]string{c.mydumperCommand("mydumper", from.port, "--database", from.db, "--outputdir", path)}
	})
}

func (c mysqlCases) vendorCommand(program string, port int, args ...string) []string {
	return slices.Concat([]string{filepath.Join(c.bin, program), "--no-defaults"}, mysqlAddress(port), args)
}

// mydumperCommand is a command line of mydumper or myloader.
func (c mysqlCases) mydumperCommand(program string, port int, args ...string) []string {
	return slices.Concat([]string{filepath.Join(c.mydumperBin, program), "--defaults-file", c.optionFile, "-t",
		strconv.Itoa(workers)},
		mysqlAddress(port), args)
}

func mysqlAddress(port int) []string {
	return []string{"--host=127.0.0.1", "--port=" + strconv.Itoa(port), "--user=" + testenv.MySQLUser}
}
