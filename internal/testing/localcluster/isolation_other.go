//go:build !linux

package localcluster

import (
	"context"
	"errors"
)

var errNotLinux = errors.New("it needs Linux")

func checkIsolation() error                   { return errNotLinux }
func runIsolated() (int, error)               { return 0, errNotLinux }
func isIsolated() bool                        { return false }
func prepareNamespaces(context.Context) error { return errNotLinux }
