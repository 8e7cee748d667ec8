package localcluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestARealNodeLeavesTheMachineAloneAndEndsWithItsOwner(t *testing.T) {
	if err := CheckRealNode(); err != nil {
		t.Skip(err)
	}
	const role = "LOCALCLUSTER_TEST_OWNER"
	if os.Getenv(role) != "" {
		_, err := RunWithRealNode(t.Context(), func(c *Cluster) int {
			routes, err := exec.Command("ip", "route").Output()
			must(t, err)
			var destinations []string
			for route := range strings.Lines(string(routes)) {
				destinations = append(destinations, strings.Fields(route)[0])
			}
			fmt.Println(c.dir, strings.Join(destinations, ","))
			_, _ = io.Copy(io.Discard, os.Stdin)
			return 0
		})
		must(t, err)
		return
	}
	flagsBefore := kernelFlags()
	// Unlike StdinPipe, this pipe stays open after Wait, so only the kill can end the cluster.
	stdin, keepOpen, err := os.Pipe()
	must(t, err)
	defer stdin.Close()
	defer keepOpen.Close()
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env, owner.Stdin = append(os.Environ(), role+"=1"), stdin
	stdout, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())
	output := bufio.NewReader(stdout)
	line, _ := output.ReadString('\n')
	dir, routes, _ := strings.Cut(strings.TrimSpace(line), " ")
	if routes != serviceRange+","+podRange {
		must(t, owner.Process.Kill())
		rest, _ := io.ReadAll(output)
		t.Fatalf("want a folder and routes to Services and pods only; the owner said:\n%s%s", line, rest)
	}
	if !slices.Contains(workingDirs(), dir) {
		t.Errorf("no process runs in %s", dir)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Errorf("%s can be seen from outside", dir)
	}
	if flags := kernelFlags(); !maps.Equal(flags, flagsBefore) {
		t.Errorf("the kernel flags changed from %q to %q", flagsBefore, flags)
	}

	must(t, owner.Process.Kill())
	_ = owner.Wait()
	observer := &Cluster{processes: &processGroup{}}
	must(t, observer.await(t.Context(), "the cluster to end", func(context.Context) error {
		if slices.Contains(workingDirs(), dir) {
			return fmt.Errorf("a process still runs in %s", dir)
		}
		return nil
	}))
}

func kernelFlags() map[string]string {
	flags := map[string]string{}
	for _, name := range append(slices.Collect(maps.Keys(kubeletKernelFlags)), "net/ipv4/ip_forward") {
		if value, err := os.ReadFile("/proc/sys/" + name); err == nil {
			flags[name] = string(value)
		}
	}
	return flags
}

// workingDirs returns the working folder of every process.
func workingDirs() (dirs []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, err := os.Readlink(link); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
