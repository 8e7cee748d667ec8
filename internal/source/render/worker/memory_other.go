//go:build !linux || race

package worker

import (
	"errors"
	"runtime/metrics"
	"time"
)

// limitMemory watches what the runtime has mapped, since macOS does not hold a process to a limit,
// and under the race detector the limit would count the detector's memory too.
func limitMemory(exit func(error)) error {
	mapped := func() uint64 {
		sample := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	limit := mapped() + maxGrowth
	go func() {
		for range time.Tick(5 * time.Millisecond) {
			if mapped() > limit {
				exit(errors.New(outOfMemory))
			}
		}
	}()
	return nil
}
