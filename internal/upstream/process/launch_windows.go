package process

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// RunKeeper returns at once: on Windows a job object does the keeper's work, as the system ends
// its processes when the gateway's handle closes.
func RunKeeper() {}

// launch starts the command suspended, so that it is inside the job before it can start another.
func (p *Process) launch(path string, spec Spec, stdout, stderr *os.File) error {
	line, err := batchLine(path, spec.Args)
	if err != nil {
		return err
	}
	if line != "" {
		system, err := windows.GetSystemDirectory()
		if err != nil {
			return err
		}
		path = filepath.Join(system, "cmd.exe")
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{
		Path: path, Args: append([]string{path}, spec.Args...), Env: spec.Env, Dir: spec.Dir,
		Stdin: p.input, Stdout: stdout, Stderr: stderr,
		SysProcAttr: &syscall.SysProcAttr{CmdLine: line, CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW},
	}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, windows.CloseHandle(job))
	}
	if err := enlist(job, uint32(cmd.Process.Pid)); err != nil {
		return errors.Join(err, cmd.Process.Kill(), cmd.Wait(), windows.CloseHandle(job))
	}
	released := make(chan struct{})
	p.end = func() { close(released) }
	go func() {
		_ = cmd.Wait() // the state says the same
		p.status = cmd.ProcessState.String()
		close(p.exited)
	}()
	go func() {
		defer close(p.gone)
		select {
		case <-p.exited:
		case <-released:
			closedWithin(p.exited, 2*grace)
		}
		_ = windows.TerminateJobObject(job, 1) // if this fails, closing the handle ends them
		for tries := 0; tries < 100 && !isEmpty(job); tries++ {
			time.Sleep(20 * time.Millisecond)
		}
		_ = windows.CloseHandle(job)
	}()
	return nil
}

// enlist puts a suspended process into the job and lets it run.
func enlist(job windows.Handle, pid uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, pid)
	if err != nil {
		return err
	}
	if err := errors.Join(windows.AssignProcessToJobObject(job, process), windows.CloseHandle(process)); err != nil {
		return err
	}
	return resume(pid)
}

// resume finds the suspended process's only thread, whose handle os/exec does not keep.
func resume(pid uint32) error {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(snapshot) //nolint:errcheck // nothing depends on it
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(snapshot, &entry); err == nil; err = windows.Thread32Next(snapshot, &entry) {
		if entry.OwnerProcessID != pid {
			continue
		}
		thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
		if err != nil {
			return err
		}
		_, err = windows.ResumeThread(thread)
		return errors.Join(err, windows.CloseHandle(thread))
	}
	return err
}

func isEmpty(job windows.Handle) bool {
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_      [4]int64
		_, _   uint32
		active uint32
		_      uint32
	}
	err := windows.QueryInformationJobObject(job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
	return err != nil || accounts.active == 0
}

// AwaitRead returns once the command has read all that was written to it, or ctx has ended.
func (p *Process) AwaitRead(ctx context.Context) {
	read := make(chan struct{})
	go func() {
		_ = p.Stdin.Sync() // flushing a pipe waits for its reader, or fails when there is none
		close(read)
	}()
	select {
	case <-read:
	case <-ctx.Done():
	}
}

// Freeze does nothing here.
func (*Process) Freeze(bool) {}
