// Lurcher is a bug-driven hybrid fuzzer for C and C++.
package main

import (
	"os"

	"lurcher/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
