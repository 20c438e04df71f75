package program

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Build is a folder of derived programs with their manifest.
type Build struct {
	Dir string
	// Source is the user's program, as it was named. An exported build has none.
	Source string
	*Manifest
}

// ManifestName is the manifest's file name in a build's folder.
const ManifestName = "manifest"

// Fuzz is the path of the program that counts edges.
func (b *Build) Fuzz() string { return filepath.Join(b.Dir, "fuzz") }

// Trace is the path of the program that records nodes and events.
func (b *Build) Trace() string { return filepath.Join(b.Dir, "trace") }

// Sanitize is the path of the program that confirms findings.
func (b *Build) Sanitize() string { return filepath.Join(b.Dir, "sanitize") }

// Uninit is the path of the program that follows uninitialised memory.
func (b *Build) Uninit() string { return filepath.Join(b.Dir, "uninit") }

// Open reads the manifest in dir.
func Open(dir string) (*Build, error) {
	file, err := os.Open(filepath.Join(dir, ManifestName))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	build := &Build{Dir: dir, Manifest: new(Manifest)}
	if err := gob.NewDecoder(bufio.NewReader(file)).Decode(build.Manifest); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): remove %s and derive the programs again", file.Name(), err, dir)
	}
	return build, nil
}

// Save writes the manifest into the build's folder.
func (b *Build) Save() error {
	if b.Runtime == "" {
		b.Runtime = RuntimeID()
	}
	file, err := os.Create(filepath.Join(b.Dir, ManifestName))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	return errors.Join(gob.NewEncoder(out).Encode(b.Manifest), out.Flush(), file.Close())
}
