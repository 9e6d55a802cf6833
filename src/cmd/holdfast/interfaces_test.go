package main

import (
	"encoding"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/archive"
	"github.com/holdfast-db/holdfast/src/internal/backup"
	"github.com/holdfast-db/holdfast/src/internal/evidence"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/output"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestTheFlagsOfEveryReleaseAreKept(t *testing.T) {
	t.Parallel()
	out := newConsole(io.Discard, io.Discard)
	testenv.KeepsInterface(t, "flags", slices.Concat(flagsOf(newRoot(out)), flagsOf(newPluginRoot(out))))
}

// flagsOf leaves out the hidden commands, which only the operator of the same release runs.
func flagsOf(cmd *cobra.Command) (lines []string) {
	if cmd.Hidden {
		return nil
	}
	var required []string
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		name := cmd.CommandPath() + " --" + f.Name
		lines = append(lines, fmt.Sprintf("%s takes %s, by default %q", name, f.Value.Type(), f.DefValue))
		if f.Shorthand != "" {
			lines = append(lines, name+" is also -"+f.Shorthand)
		}
		if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			required = append(required, f.Name)
		}
	})
	lines = append(lines, fmt.Sprint(cmd.CommandPath(), " requires ", required))
	for _, alias := range cmd.Aliases {
		lines = append(lines, cmd.CommandPath()+" is also "+alias)
	}
	for _, sub := range cmd.Commands() {
		lines = append(lines, flagsOf(sub)...)
	}
	return lines
}

func TestTheExitCodesOfEveryReleaseAreKept(t *testing.T) {
	t.Parallel()
	lines := []string{fmt.Sprint(fault.Failed, " ", exitCode(io.EOF))}
	for _, e := range exitCodes {
		for _, reason := range e.reasons {
			lines = append(lines, fmt.Sprint(reason, " ", exitCode(fault.With(reason, io.EOF))))
		}
	}
	testenv.KeepsInterface(t, "exit-codes", lines)
}

func TestTheJSONKeysOfEveryReleaseAreKept(t *testing.T) {
	t.Parallel()
	var lines []string
	for command, printed := range map[string]reflect.Type{
		"backup":          reflect.TypeFor[output.Backup](),
		"diff":            reflect.TypeFor[[]backup.TableChange](),
		"list":            reflect.TypeFor[[]output.Backup](),
		"list --tables":   reflect.TypeFor[tableList](),
		"prune":           reflect.TypeFor[[]repository.Decision](),
		"report":          reflect.TypeFor[evidence.Report](),
		"restore":         reflect.TypeFor[backup.Restored](),
		"verify":          reflect.TypeFor[verification](),
		"window":          reflect.TypeFor[archive.Window](),
		"kubectl backup":  reflect.TypeFor[plugin.Run](),
		"kubectl pin":     reflect.TypeFor[pinning](),
		"kubectl promote": reflect.TypeFor[plugin.Promotion](),
		"kubectl restore": reflect.TypeFor[v1alpha1.DatabaseRestoreStatus](),
		"kubectl status":  reflect.TypeFor[plugin.Overview](),
	} {
		lines = append(lines, keysOf(command+" ", printed)...)
	}
	testenv.KeepsInterface(t, "json-keys", lines)
}

// keysOf gives the path and the type of each value, and says which keys are never left out.
func keysOf(path string, t reflect.Type, within ...reflect.Type) (lines []string) {
	marshals := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()) ||
		reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]())
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return keysOf(path, t.Elem(), within...)
	case kind == reflect.String:
		return []string{path + " is string"}
	case marshals || slices.Contains(within, t):
		return []string{path + " is " + t.String()}
	case kind == reflect.Slice:
		return keysOf(path+"[]", t.Elem(), within...)
	case kind == reflect.Map:
		return keysOf(path+".*", t.Elem(), within...)
	case kind != reflect.Struct:
		return []string{path + " is " + strings.TrimRight(kind.String(), "0123456789")}
	}
	for field := range t.Fields() {
		switch key, options, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && key == "":
			lines = append(lines, keysOf(path, field.Type, append(within, t)...)...)
		case field.IsExported() && key != "-":
			if lines = append(lines, keysOf(path+"."+key, field.Type, append(within, t)...)...); !strings.Contains(options, "omit") {
				lines = append(lines, path+"."+key+" is always there")
			}
		}
	}
	return lines
}
