// Lurcher is a bug-driven hybrid fuzzer for C and C++.
package main

import (
	"os"

	"lurcher/internal/cli"
	"lurcher/internal/solve/smt"
)

func main() {
	smt.ServeIfChild()
	os.Exit(cli.Main(os.Args))
}
