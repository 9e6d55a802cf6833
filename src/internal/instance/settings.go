package instance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

var parameterName = regexp.MustCompile(`^[a-z_][a-z0-9_.]*$`)

// WithParameters lays parameters over a server's settings, by their names in lower case. It leaves out those
// that are reserved, or whose names a settings file could misread.
func WithParameters(settings, parameters map[string]string, reserved func(name string) bool) map[string]string {
	for name, value := range parameters {
		if name = strings.ToLower(name); parameterName.MatchString(name) && !reserved(name) {
			settings[name] = value
		}
	}
	return settings
}

// applySettings passes new parameters, a new size of the volume or a change of RequireTLS on to the driver.
func (a *agent) applySettings(ctx context.Context, runtimeConfig *contract.RuntimeConfig) error {
	if runtimeConfig == nil {
		return nil
	}
	want := runtimeConfig.For(a.member.Name, a.config)
	if maps.Equal(want.Parameters, a.config.Parameters) && want.StorageBytes == a.config.StorageBytes &&
		want.RequireTLS == a.config.RequireTLS {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	err := a.driver.Configure(ctx, want)
	if err != nil && !errors.Is(err, ErrRefused) {
		return fmt.Errorf("apply the parameters: %w", err)
	}
	a.config, a.refusal, a.startFailures = want, "", 0
	if err != nil {
		a.refusal = err.Error()
		a.log.Error("keeping the earlier parameters", "cause", a.refusal)
	}
	a.settings = contract.Settings{Parameters: contract.ParametersDigest(want.Parameters), RequireTLS: want.RequireTLS, Failure: a.refusal}
	return nil
}

// noteRunning records that the server has started, or has answered, since it was given its settings.
func (a *agent) noteRunning(restartFor []string) {
	a.settings.InForce, a.settings.RestartFor, a.settings.Failure = a.refusal == "", restartFor, a.refusal
}
