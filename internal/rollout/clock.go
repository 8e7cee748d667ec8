package rollout

import (
	"context"
	"time"
)

// clock is the time that a source or a shard has left. It stands still between the calls of run, so
// that the queue for an engine does not count.
type clock struct {
	timeout, used time.Duration
}

func (c *clock) run(ctx context.Context, work func(context.Context) error) error {
	started := time.Now()
	defer func() { c.used += time.Since(started) }()
	ctx, cancel := context.WithTimeout(ctx, c.left())
	defer cancel()
	return work(ctx)
}

func (c *clock) left() time.Duration { return c.timeout - c.used }

func (c *clock) expired() bool { return c.used >= c.timeout }
