//go:build !linux || !amd64

package jit

import "errors"

func bestBackend() Backend { return Interpreter }

func enter(_, _, _ *byte, _ *uint64) uint64 { panic("jit: no generated code on this system") }

func mapCode(int) (writable, executable []byte, err error) { return nil, nil, errors.ErrUnsupported }

func unmapCode(_, _ []byte) error { return errors.ErrUnsupported }
