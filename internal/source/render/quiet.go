package render

import (
	"io"
	"log"
	"runtime"
	"strings"
	"sync"
)

// logFilter counts the charts that are loading. Helm's loader writes its warnings to the standard logger, with
// no option to do otherwise, and they quote values, which may be secrets.
var logFilter struct {
	sync.Mutex
	holders int
	output  io.Writer
}

// muteLog drops Helm's lines from the standard logger until the returned function is called.
func muteLog() (restore func()) {
	logFilter.Lock()
	defer logFilter.Unlock()
	if logFilter.holders++; logFilter.holders == 1 {
		logFilter.output = log.Writer()
		log.SetOutput(withoutHelm{logFilter.output})
	}
	return func() {
		logFilter.Lock()
		defer logFilter.Unlock()
		// The host program may have set another output meanwhile.
		_, isOurs := log.Writer().(withoutHelm)
		if logFilter.holders--; logFilter.holders == 0 && isOurs {
			log.SetOutput(logFilter.output)
		}
	}
}

// withoutHelm passes on the host program's own lines.
type withoutHelm struct{ io.Writer }

func (w withoutHelm) Write(line []byte) (int, error) {
	callers := make([]uintptr, 16)
	for frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)]); ; {
		frame, more := frames.Next()
		if strings.HasPrefix(frame.Function, "helm.sh/") {
			return len(line), nil
		} else if !more {
			return w.Writer.Write(line)
		}
	}
}
