// Package cluster tests campaigns of several nodes, each a real process, against
// the embedded server and against the nats-server that is installed, or that
// NATS_SERVER names.
package cluster
