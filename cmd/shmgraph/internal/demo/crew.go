package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// stopGrace is how long an agent has to leave once told to. One that is paused is killed after it.
const stopGrace = 2 * time.Second

// crew is the agent processes. If one fails, all are stopped.
type crew struct {
	group *errgroup.Group
	ended context.Context // done once they are being stopped
	stop  context.CancelFunc
	pids  map[string]int
}

func startCrew(ctx context.Context, command func(role string) []string) (*crew, error) {
	c := &crew{pids: map[string]int{}}
	ctx, c.stop = context.WithCancel(ctx)
	c.group, c.ended = errgroup.WithContext(ctx)
	for _, role := range roles {
		if err := c.start(role, command(role)); err != nil {
			return nil, errors.Join(fmt.Errorf("starting agent %s: %w", role, err), c.dismiss())
		}
	}
	return c, nil
}

func (c *crew) start(role string, argv []string) error {
	cmd := exec.CommandContext(c.ended, argv[0], argv[1:]...) //nolint:gosec // this program itself
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	// In a process group of its own an agent misses the terminal's signals, and leaves in good order instead.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The agent's lifeline: cmd keeps it open until the agent or this process ends.
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	if err := cmd.Start(); err != nil {
		return err
	}
	c.pids[role] = cmd.Process.Pid
	c.group.Go(func() error {
		if err := cmd.Wait(); err != nil && c.ended.Err() == nil {
			return fmt.Errorf("agent %s ended (%w) %s", role, err, strings.TrimSpace(stderr.String()))
		}
		return nil
	})
	return nil
}

// wait returns when all have ended, with the first failure.
func (c *crew) wait() error {
	return c.group.Wait()
}

func (c *crew) dismiss() error {
	c.stop()
	return c.wait()
}
