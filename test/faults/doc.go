// Package faults tests that a campaign of the real program loses nothing, and says
// what is wrong, when it is killed or its folder, program or machine fails it.
package faults
