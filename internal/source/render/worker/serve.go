package worker

import (
	"encoding/gob"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/debug"
)

const (
	roleVariable = "KDEPLOY_RENDER_WORKER"
	outOfMemory  = "out of memory"
	// maxGrowth is what jobs may add to a process that has just started, which takes the rest of 1 GiB.
	maxGrowth = 768 << 20
	// gcPercent is moderate, since a run on several environments has a worker for each.
	gcPercent = 75
)

// Ask sends a question to the parent, and returns its answer.
type Ask func(question []byte) []byte

// Serve runs jobs and never returns, if this process was started as a worker. Otherwise it returns at once.
func Serve[Job, Result any](run func(Job, Ask) (Result, error)) {
	if os.Getenv(roleVariable) == "" {
		return
	}
	// Libraries' warnings quote values, which may be secrets. The runtime still reports a crash.
	log.SetOutput(io.Discard)
	stderr := os.Stderr
	os.Stderr = nil
	exit := func(err error) {
		fmt.Fprintln(stderr, err)
		os.Exit(1)
	}
	// Threads count against the limit too.
	runtime.GOMAXPROCS(min(4, runtime.GOMAXPROCS(0)))
	// Garbage is collected before it can reach the limit.
	debug.SetMemoryLimit(maxGrowth * 7 / 8)
	debug.SetGCPercent(gcPercent)
	if err := limitMemory(exit); err != nil {
		exit(err)
	}

	requests := make(chan request[Job])
	go func() {
		// This also ends a job whose parent was killed.
		for decoder := gob.NewDecoder(os.NewFile(3, "requests")); ; {
			var next request[Job]
			if err := decoder.Decode(&next); err != nil {
				exit(err)
			}
			requests <- next
		}
	}()
	encoder := gob.NewEncoder(os.NewFile(4, "replies"))
	send := func(r reply[Result]) {
		if err := encoder.Encode(r); err != nil {
			exit(err)
		}
	}
	send(reply[Result]{})
	for next := range requests {
		result, err := run(*next.Job, func(question []byte) []byte {
			send(reply[Result]{Question: question})
			return (<-requests).Answer
		})
		if err != nil {
			send(reply[Result]{Done: true, Error: err.Error()})
		} else {
			send(reply[Result]{Done: true, Result: result})
		}
	}
}
