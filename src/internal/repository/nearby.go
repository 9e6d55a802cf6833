package repository

import (
	"context"
	"path"
	"slices"
	"strings"
)

// IsBackupFolder says whether the store's root is one backup's folder, and not the repository above it.
func (r *Repository) IsBackupFolder(ctx context.Context) bool {
	_, found, _ := r.get(ctx, manifestFile, 0) // it only explains why there is no backup
	return found
}

// Below returns the paths of repositories in the folders below the store's root, such as the operator's
// <namespace>/<name>. It looks at a bounded number of folders, and skips those that it cannot list.
func (r *Repository) Below(ctx context.Context) (paths []string) {
	const mostFolders, mostLevels = 500, 3
	folders := []string{""}
	for i := 0; i < min(len(folders), mostFolders) && ctx.Err() == nil; i++ {
		names, _ := r.store.List(ctx, folders[i])
		if len(backupFolders(names)) > 0 {
			if i == 0 {
				return nil
			}
			paths = append(paths, folders[i])
			continue
		}
		for _, name := range names {
			if child := path.Join(folders[i], name); strings.HasSuffix(name, "/") && strings.Count(child, "/") < mostLevels {
				folders = append(folders, child)
			}
		}
	}
	slices.Sort(paths)
	return paths
}
