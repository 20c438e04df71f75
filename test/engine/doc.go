// Package engine tests the lurcher binary with the things that surround it:
// AFL++'s tools, OSS-Fuzz's conventions, and programs that misbehave.
package engine
