package main

import (
	"context"
	"io"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	sopslog "github.com/getsops/sops/v3/logging"
	"github.com/go-logr/logr"
	"github.com/sirupsen/logrus"
	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kdeploy/kdeploy/cmd/kdeploy/ballast"
	"github.com/kdeploy/kdeploy/internal/memory"
)

const (
	// gcPercent applies to the ballast too. So a heap may grow by a third, and by a third of the ballast.
	gcPercent = 33
	// typesGCPercent is for the SDK generators, whose heap of a gigabyte is slow to collect.
	typesGCPercent = 100
)

// tuneMemory keeps the heap small, in the engines too, and within the process's share of a cgroup's limit.
func tuneMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	limit := debug.SetMemoryLimit(-1)
	if os.Getenv("GOMEMLIMIT") == "" {
		limit = memory.Available().Heap
	}
	// The runtime counts the ballast as memory in use.
	debug.SetMemoryLimit(min(limit, math.MaxInt64-ballast.Size) + ballast.Size)
}

// silenceLibraries discards the libraries' logs. Failures that matter are returned as errors.
func silenceLibraries() {
	discard := slog.New(slog.DiscardHandler)
	slog.SetDefault(discard) // takes the log package with it
	klog.SetSlogLogger(discard)
	controllerlog.SetLogger(logr.FromSlogHandler(slog.DiscardHandler))
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	logrus.SetOutput(io.Discard)
	sopslog.SetLevel(logrus.PanicLevel)
}

// signalContext returns a context that the first signal cancels. The same signal again ends the process.
// Another one does not: GitHub Actions follows its SIGINT with a SIGTERM while the run is still stopping.
func signalContext() context.Context {
	// A write to a closed pipe then fails, and does not kill a run halfway.
	// signal.Ignore would do the same, but children would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		firstSeen := map[os.Signal]time.Time{}
		// timeout(1) signals the process and then its group: one request, delivered twice.
		const duplicateWindow = 20 * time.Millisecond
		for received := range signals {
			if first, seen := firstSeen[received]; !seen {
				firstSeen[received] = time.Now()
				cancel()
			} else if time.Since(first) > duplicateWindow {
				os.Exit(int(exitInterrupted))
			}
		}
	}()
	return ctx
}
