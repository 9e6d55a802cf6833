package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	client "github.com/go-sql-driver/mysql"

	"github.com/holdfast-db/holdfast/src/internal/instance"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// These errors of SET leave it to a restart. An option that is no variable may still be one to start with.
const (
	unknownVariable  = 1193
	readOnlyVariable = 1238
)

// Configure implements instance.Driver. Sessions that are open keep their own values.
func (d *Driver) Configure(ctx context.Context, config contract.Config) error {
	if !d.Running() {
		d.config = config
		return nil
	}
	restartFor, err := d.setGlobals(ctx, tunable(config))
	if errors.Is(err, instance.ErrRefused) {
		d.config.RequireTLS = config.RequireTLS
		if _, undo := d.setGlobals(ctx, tunable(d.config)); undo != nil {
			return undo
		}
	}
	if err == nil {
		d.config, d.restartFor = config, restartFor
	}
	return err
}

// setGlobals sets what differs from the settings in force, and returns the names that need a restart.
func (d *Driver) setGlobals(ctx context.Context, wanted map[string]string) (restartFor []string, err error) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(wanted)), maps.Keys(d.inForce))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		value, set := wanted[name]
		if have, had := d.inForce[name]; had == set && have == value {
			continue
		}
		expression := "DEFAULT"
		if set {
			expression = expressionOf(value)
		}
		err := d.exec(ctx, "SET GLOBAL "+identifier(name)+" = "+expression)
		refusal, refused := errors.AsType[*client.MySQLError](err)
		switch {
		case hasNumber(err, unknownVariable) || hasNumber(err, readOnlyVariable):
			restartFor = append(restartFor, name)
		case refused:
			return nil, fmt.Errorf("%w: %s: %s", instance.ErrRefused, name, refusal.Message)
		case err != nil:
			return nil, err
		case set:
			d.inForce[name] = value
		default:
			delete(d.inForce, name)
		}
	}
	return restartFor, nil
}

var number = regexp.MustCompile(`^(-?[0-9]+(?:\.[0-9]+)?)([KMGTkmgt]?)$`)

// expressionOf gives an option's value as SET takes it: a number bare, and without its suffix.
func expressionOf(value string) string {
	m := number.FindStringSubmatch(value)
	switch {
	case strings.EqualFold(value, "true") || strings.EqualFold(value, "false"):
		return value
	case m == nil:
		return literal(value)
	case m[2] == "":
		return value
	}
	return m[1] + " * " + strconv.FormatInt(1<<(10*(1+strings.Index("KMGT", strings.ToUpper(m[2])))), 10)
}
