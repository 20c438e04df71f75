// Package cases tests the whole of Lurcher on small programs that a concolic
// tester must solve without mutation.
//
// Each folder of testdata holds a model-written target.c or target.cc, an
// ordinary seed, and a case.json that names the goal, the way that input arrives
// and any compiler flags. A witness shows that the goal can be reached; Lurcher
// never sees it. A case with the goal "none" is safe and must give no finding.
//
// Every case.json must name a level, -O0 or -O2, at which an ordinary run builds
// the case. With LURCHER_ALL_CASES=1 each case runs at both.
package cases
