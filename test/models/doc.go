// Package models tests the tracer's models of library functions against the
// libraries themselves.
//
// A probe calls a function on the input and returns one number. The traced
// number must equal a plain build's, and its expression must predict the plain
// build's number for any other input that meets the trace's conditions.
package models
