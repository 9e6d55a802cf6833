package interfaces_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestTheGoTypesOfEveryReleaseAreKept(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join(testenv.Root(t), "src", "api", "*", "*.go"))
	require.NoError(t, err)
	var lines []string
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			declared := declarationsIn(node)
			for _, line := range declared {
				lines = append(lines, file.Name.Name+" "+line)
			}
			return declared == nil
		})
	}
	testenv.KeepsInterface(t, "go-types", lines)
}

func declarationsIn(node ast.Node) (lines []string) {
	switch node := node.(type) {
	case *ast.FuncDecl:
		return []string{fmt.Sprint("func ", typesOf(node.Recv), node.Name, typesOf(node.Type.Params), typesOf(node.Type.Results))}
	case *ast.ValueSpec:
		for i, name := range node.Names {
			if literal, ok := node.Values[i].(*ast.BasicLit); ok {
				lines = append(lines, name.Name+" = "+literal.Value)
			} else {
				lines = append(lines, name.Name)
			}
		}
	case *ast.TypeSpec:
		structure, ok := node.Type.(*ast.StructType)
		if !ok {
			return []string{"type " + node.Name.Name + " " + types.ExprString(node.Type)}
		}
		// A field that moves into an embedded struct breaks a literal that names it.
		lines = []string{"type " + node.Name.Name + " struct"}
		for _, field := range structure.Fields.List {
			lines = append(lines, fmt.Sprint(node.Name, " has ", field.Names, " ", types.ExprString(field.Type)))
		}
	}
	return lines
}

func typesOf(list *ast.FieldList) (names []string) {
	if list == nil {
		return nil
	}
	for _, field := range list.List {
		for range max(len(field.Names), 1) {
			names = append(names, types.ExprString(field.Type))
		}
	}
	return names
}
