// Package runtime holds the C and C++ sources that are linked into targets.
// They are compiled on the user's machine, by the clang that built the target.
package runtime

import "embed"

// Sources has one folder for each part, and the shared headers at its root.
//
//go:embed *.h */*
var Sources embed.FS
