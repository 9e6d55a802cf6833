// Package docs_test checks the manual as text. It needs no server.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	repository = os.DirFS("../..")

	codeBlock    = regexp.MustCompile("(?s)```.*?```")
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^a-z0-9 _-]`)
)

func TestEveryRelativeLinkAndAnchorResolves(t *testing.T) {
	t.Parallel()
	for _, page := range append(manual(t), "README.md", "CONTRIBUTING.md", "SECURITY.md", "charts/holdfast/README.md") {
		for _, l := range links(t, page) {
			if _, err := fs.Stat(repository, l.file); assert.NoError(t, err, page) && l.anchor != "" {
				assert.Contains(t, anchors(t, l.file), l.anchor, "%s links to %s", page, l.file)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	t.Parallel()
	const index = "docs/README.md"
	listed := []string{index}
	for _, l := range links(t, index) {
		listed = append(listed, l.file)
	}
	assert.Subset(t, listed, manual(t))
}

// manual returns the paths of all pages under docs.
func manual(t *testing.T) (pages []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(repository, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages = append(pages, name)
		}
		return err
	}))
	require.NotEmpty(t, pages)
	return pages
}

type link struct{ file, anchor string }

func links(t *testing.T, page string) (found []link) {
	t.Helper()
	for _, match := range relativeLink.FindAllStringSubmatch(prose(t, page), -1) {
		file := page
		if match[1] != "" {
			file = path.Join(path.Dir(page), match[1])
		}
		found = append(found, link{file: file, anchor: match[2]})
	}
	return found
}

// anchors returns the anchors that GitHub gives a page's headings.
func anchors(t *testing.T, page string) (found []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		found = append(found, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

// prose returns a page without its code blocks, where a comment would pass for a heading.
func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, page)
	require.NoError(t, err)
	return codeBlock.ReplaceAllString(string(text), "")
}
