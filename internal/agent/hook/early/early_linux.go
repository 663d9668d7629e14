package early

import "syscall"

// headStart is how long the program waits, in nanoseconds. After that it comes up beside the relay,
// so that a signal or the deadline ends a held call with a refusal.
const headStart = 5e6

func init() {
	client, home := asked(split(readFile("/proc/self/cmdline")))
	if client == "" {
		return
	}
	over = make(chan struct{})
	slow := make(chan struct{})
	go func() {
		defer close(over)
		rest = relay(client, home)
	}()
	go func() {
		defer close(slow)
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: headStart}, nil)
	}()
	select {
	case <-over:
	case <-slow:
	}
}

// asked knows only the command that "remit connect" writes, outside a sandbox.
func asked(args []string) (client, home string) {
	if len(args) < 3 || args[1] != "hook" || getenv("REMIT_SANDBOX") != "" || syscall.Access("/run/remit", syscall.F_OK) == nil {
		return "", ""
	}
	switch home = getenv("REMIT_HOME"); {
	case len(args) == 5 && args[3] == "--home":
		home = args[4]
	case len(args) != 3:
		return "", ""
	case home == "" && getenv("HOME") != "":
		home = getenv("HOME") + "/.remit"
	}
	if home == "" || home[0] != '/' || args[2] == "" || args[2][0] == '-' {
		return "", ""
	}
	return args[2], home
}

func relay(client, home string) (r Rest) {
	key := readFile(home + "/client.key")
	dir, err := syscall.Getwd()
	if err != nil {
		return r
	}
	conn, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return r
	}
	defer syscall.Close(conn)
	if syscall.Connect(conn, &syscall.SockaddrUnix{Name: home + "/" + Socket}) != nil {
		return r
	}
	if r.Read, err = readAll(syscall.Stdin); err != nil || len(r.Read) > MaxMessage {
		return r
	}
	var request []byte
	for _, field := range [][]byte{key, []byte(client), []byte(dir), variables(), r.Read} {
		n := len(field)
		request = append(append(request, byte(n>>24), byte(n>>16), byte(n>>8), byte(n)), field...)
	}
	if writeAll(conn, request) != nil {
		return r
	}
	reply, _ := readAll(conn) // its marks say how far it got
	if len(reply) == 0 {
		return r
	}
	r.Failure = "the gateway gave no answer"
	if last := len(reply) - 1; last > 1 && reply[last] == Failed {
		r.Failure = string(reply[1:last])
	} else if last > 0 && reply[last] == Answered && writeAll(syscall.Stdout, reply[1:last]) == nil {
		syscall.Exit(0)
	}
	return r
}

func variables() (list []byte) {
	for _, name := range Variables {
		list = append(list, name+"="+getenv(name)+"\x00"...)
	}
	return list
}

func getenv(name string) string {
	value, _ := syscall.Getenv(name)
	return value
}

func split(list []byte) (items []string) {
	from := 0
	for i, b := range list {
		if b == 0 {
			items, from = append(items, string(list[from:i])), i+1
		}
	}
	return items
}

// readFile gives nothing for a file that cannot be read, which leaves the work to the whole program.
func readFile(path string) []byte {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	content, _ := readAll(fd)
	return content
}

// readAll stops once it has more than MaxMessage.
func readAll(fd int) (content []byte, err error) {
	chunk := make([]byte, 16<<10)
	for len(content) <= MaxMessage {
		n, err := syscall.Read(fd, chunk)
		if err == syscall.EINTR {
			continue
		} else if err != nil || n == 0 {
			return content, err
		}
		content = append(content, chunk[:n]...)
	}
	return content, nil
}

func writeAll(fd int, content []byte) error {
	for len(content) > 0 {
		n, err := syscall.Write(fd, content)
		if err != nil && err != syscall.EINTR {
			return err
		}
		content = content[max(n, 0):]
	}
	return nil
}
