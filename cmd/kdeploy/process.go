package main

import (
	"context"
	"io"
	"log/slog"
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
)

// tuneMemory collects garbage rarely while memory is plentiful. The limit
// leaves room under 1 GB for the binary's own pages.
func tuneMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(768 << 20)
	}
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
