// Package builds tests `lurcher cc` as build systems use it. Each script in
// testdata builds a program in some way, and then has Lurcher prove its bug.
//
// LURCHER_CLANG=clang-16 go test ./test/builds runs them with another clang.
package builds
