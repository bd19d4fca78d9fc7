// Package inputlog notes the files that a test program uses, from before any other package can open one.
// go's own log starts only with the first test. traces.py lays this over the standard library, and reads the log.
package inputlog

import (
	"internal/testlog"
	"sync"
	"syscall"
)

type use struct{ action, name string }

type logger struct {
	mutex sync.Mutex
	file  int
	path  string
	start string
	noted map[use]bool
}

func (l *logger) Getenv(name string) { l.note("getenv", name) }
func (l *logger) Stat(name string)   { l.notePath("stat", name) }
func (l *logger) Open(name string)   { l.notePath("open", name) }
func (l *logger) Chdir(name string)  {}

// Go does not tell of every change of folder, such as the way back from t.Chdir.
// An os.Root names its files from the folder in which it was opened.
func (l *logger) notePath(action, name string) {
	if name == "" || name[0] == '/' {
		l.note(action, name)
		return
	}
	folder, _ := syscall.Getwd()
	l.note(action, folder+"/"+name)
	l.note(action, l.start+"/"+name)
}

func (l *logger) note(action, name string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.noted[use{action, name}] {
		return
	}
	l.noted[use{action, name}] = true
	l.write(action + " " + name + "\n")
}

// A log with a gap must not be taken for a whole one.
func (l *logger) write(line string) {
	if count, _ := syscall.Write(l.file, []byte(line)); count != len(line) {
		syscall.Unlink(l.path)
	}
}

func init() {
	path, _ := syscall.Getenv("TASKGATE_INPUT_LOG")
	syscall.Unsetenv("TASKGATE_INPUT_LOG") // a test may start its own program again
	file, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_CLOEXEC, 0600)
	if err == nil {
		start, _ := syscall.Getwd()
		l := &logger{file: file, path: path, start: start, noted: map[use]bool{}}
		l.write("# test log\n")
		testlog.SetLogger(l)
	}
}
