package program

import (
	"crypto/sha256"
	"fmt"
	"io/fs"

	"lurcher/runtime"
)

// RuntimeID names the runtime that this lurcher links into programs. Programs
// with another may lay out the memory that they share with it differently.
func RuntimeID() string {
	sum := sha256.New()
	// Embedded files cannot fail to be read, and folders add nothing.
	_ = fs.WalkDir(runtime.Sources, ".", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := runtime.Sources.ReadFile(name)
		sum.Write(content)
		return nil
	})
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}
