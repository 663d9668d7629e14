package home

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

var systemVariables = []string{
	"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
	"HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES", "PROCESSOR_ARCHITECTURE",
}

// shortDir holds the sockets of homes with long paths.
func shortDir() string {
	local, _ := windows.KnownFolderPath(windows.FOLDERID_LocalAppData, 0) // every account has one
	return filepath.Join(local, "remit")
}

// private is always true: modes mean nothing here, and a user's profile is closed to others.
func private(fs.FileInfo) bool { return true }

// A socket in a directory that is missing gives WSAENETDOWN.
func nobodyListens(err error) bool {
	return errors.Is(err, windows.WSAECONNREFUSED) || errors.Is(err, windows.WSAENETDOWN)
}

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
