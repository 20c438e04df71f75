package execute

import (
	"errors"
	"strings"
	"testing"

	"lurcher/internal/confine"
	"lurcher/internal/program"
)

func TestOptionsAreRefused(t *testing.T) {
	refusal := errors.New("the kernel refuses")
	target := func(manifest program.Manifest, args string) Target {
		return Target{Build: &program.Build{Manifest: &manifest}, Args: strings.Fields(args)}
	}
	withOptions := program.Manifest{CommandLine: program.CommandLine{Options: []program.Option{{Name: "-v"}}}}
	for want, err := range map[string]error{
		"is a harness":          target(program.Manifest{Harness: true}, "@options").CheckOptions(),
		"no options were found": target(program.Manifest{}, "@options @@").CheckOptions(),
		"put it before":         target(withOptions, "-- @options @@").CheckOptions(),
		"change your files":     Protection{Files: confine.CopyOnly, NoOverlay: refusal}.checkOptions(true),
		"add --allow-network":   Protection{Files: confine.Landlock, NoNetworkNamespace: refusal}.checkOptions(false),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := (Protection{Files: confine.Landlock, NoNetworkNamespace: refusal}).checkOptions(true); err != nil {
		t.Error(err)
	}
}
