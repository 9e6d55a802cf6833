package controller

import (
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// Engine is all that the operator does differently for one kind of Database. The engine's name is
// also the flavor of its stock image, and the name of its port.
type Engine struct {
	Port int32
	// BindingType is servicebinding.io's name for it, and the scheme of the applications' uri.
	BindingType string
	// URIQuery asks for TLS in that uri, if the engine's clients agree on a way to.
	URIQuery string
	// Memory is what a member requests by default.
	Memory string
	// FormatDigits is how many numbers of a version tell the format of its data.
	FormatDigits int
	// longSeries are the series that are named by two numbers.
	longSeries []string
}

var engines = map[string]Engine{
	endpoint.Postgres: {Port: contract.PostgresPort, BindingType: "postgresql", URIQuery: "sslmode=require",
		Memory: "256Mi", FormatDigits: 1},
	endpoint.MySQL: {Port: contract.MySQLPort, BindingType: "mysql", Memory: "512Mi",
		FormatDigits: contract.MySQLFormatDigits, longSeries: []string{"8.4"}},
}

// EngineOf returns the Engine of a Database's spec.engine.
func EngineOf(name string) Engine { return engines[name] }

// Series returns the major version: 17 of 17.2, 8.4 of 8.4.3, 9 of 9.1.
func (e Engine) Series(version string) string {
	for _, series := range e.longSeries {
		if strings.HasPrefix(version+".", series+".") {
			return series
		}
	}
	major, _, _ := strings.Cut(version, ".")
	return major
}

// Release returns the numbers of a version that tell the format of its data: 9.6 of 9.6.1. It is "" for a version that
// has too few, and so stands for whichever release is the newest.
func (e Engine) Release(version string) string {
	numbers := strings.Split(version, ".")
	if len(numbers) < e.FormatDigits {
		return ""
	}
	return strings.Join(numbers[:e.FormatDigits], ".")
}
