package instance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// MySQL upgrades its files in place and for good as it starts, even if it then fails. A StatefulSet has one template,
// so a pod that is lost during an upgrade can come back with the version that was meant for another member.

// versionFile is in the data directory, and names the version whose format the files may have.
const versionFile = "holdfast.version"

// dataVersion is empty for data that no agent has noted a version for.
func (v volume) dataVersion() string {
	version, _ := os.ReadFile(filepath.Join(v.dir, versionFile))
	return string(version)
}

// versionChanges says that the server would open files which another version may have left.
func (a *agent) versionChanges() bool {
	_, keepsVersionsApart := a.driver.(Importer)
	return !keepsVersionsApart && a.volume.dataVersion() != a.config.Version
}

// holdsLaterData says that a later version has opened the files, so that this one may be unable to read them.
func (a *agent) holdsLaterData() bool {
	version := a.volume.dataVersion()
	return version != "" && contract.CompareVersions(version, a.config.Version, contract.MySQLFormatDigits) > 0
}

// prepareVersion comes before a server is started. It fails unless the operator means this member to change its version.
func (a *agent) prepareVersion() error {
	if !a.versionChanges() {
		return nil
	}
	var allowed string
	if runtimeConfig := a.records.runtimeConfig(); runtimeConfig != nil {
		allowed = runtimeConfig.VersionFor(a.member.Name)
	} else {
		allowed = a.volume.dataVersion()
	}
	if allowed != "" && allowed != a.config.Version {
		return fmt.Errorf("this pod has version %s, and the member is to run %s; its data is left alone until the operator "+
			"has replaced the pod or changed the record", a.config.Version, allowed)
	}
	if a.holdsLaterData() {
		return nil
	}
	return a.noteVersion()
}

func (a *agent) noteVersion() error {
	if !a.versionChanges() {
		return nil
	}
	if err := WriteDurably(filepath.Join(a.volume.dir, versionFile), []byte(a.config.Version)); err != nil {
		return fmt.Errorf("write to the volume: %w", err)
	}
	return nil
}

// fenceServer is the driver's Fence, which may start the server, with the version of the data kept up to date.
func (a *agent) fenceServer(ctx context.Context) (position uint64, err error) {
	if err := a.prepareVersion(); err != nil {
		return 0, err
	}
	if position, err = a.driver.Fence(ctx); err != nil {
		return 0, err
	}
	return position, a.noteVersion()
}
