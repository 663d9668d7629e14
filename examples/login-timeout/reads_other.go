//go:build !linux

package main

import "errors"

func watchReads(string) (wasRead func() bool, err error) {
	return nil, errors.New("this example needs Linux, whose kernel reports reads of a file")
}
