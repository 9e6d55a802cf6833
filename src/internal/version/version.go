// Package version holds the one version that the programs, the image and the chart share.
package version

// Version is the chart's appVersion, which `make generate` copies here, so that `go install` has it too.
const Version = "0.2.0"
