package main

import "golang.org/x/sys/unix"

// watchReads has the kernel watch a file. The function that it gives says once whether any process has read from it.
func watchReads(path string) (wasRead func() bool, err error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	_, err = unix.InotifyAddWatch(fd, path, unix.IN_ACCESS)
	return func() bool {
		n, _ := unix.Read(fd, make([]byte, 4096)) // with no event it fails
		_ = unix.Close(fd)
		return n > 0
	}, err
}
