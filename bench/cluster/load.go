package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"lurcher/bench/figure"
	"lurcher/bench/process"
	"lurcher/internal/cluster"
	"lurcher/internal/stage"
	"lurcher/internal/store"
)

const (
	// quietTime is how long the server's cost without traffic is watched.
	quietTime = 10 * time.Second
	// loadLimit bounds a replay, should the server fall behind.
	loadLimit = time.Minute
)

// traffic is what two nodes published.
type traffic struct {
	inputs []recordedInput // in order of time
	// counters and jobTime are those of a mean job.
	counters []uint32
	jobTime  time.Duration
}

type recordedInput struct {
	data []byte
	at   time.Duration
}

func readTraffic(folders []string) (t traffic, err error) {
	made := map[string]time.Time{}
	var began time.Time
	var jobs, attempts int
	var solving float64
	for _, dir := range folders {
		folder, err := store.Open(dir)
		if err != nil {
			return t, err
		}
		stats, statsErr := folder.LoadStats()
		progress, progressErr := folder.LoadProgress()
		inputsErr := folder.Inputs(func(hash string, data []byte) error {
			info, err := os.Stat(filepath.Join(folder.CorpusDir(), hash))
			if err != nil {
				return err
			}
			if first, known := made[string(data)]; !known || info.ModTime().Before(first) {
				made[string(data)] = info.ModTime()
			}
			if began.IsZero() || info.ModTime().Before(began) {
				began = info.ModTime()
			}
			return nil
		})
		if err := errors.Join(statsErr, progressErr, inputsErr); err != nil {
			return t, err
		}
		// Each folder counts the attempts of both nodes.
		jobs, solving, attempts = jobs+int(stats.Nodes[0].Jobs), solving+stats.Solving.Seconds, 0
		for _, side := range progress.Sides {
			attempts += side.Attempts
		}
		for _, check := range progress.Checks {
			attempts += check.Attempts
		}
	}
	for data, at := range made {
		t.inputs = append(t.inputs, recordedInput{[]byte(data), at.Sub(began)})
	}
	slices.SortFunc(t.inputs, func(a, b recordedInput) int { return cmp.Compare(a.at, b.at) })
	for i := range attempts / max(jobs, 1) {
		t.counters = append(t.counters, uint32(i)*32)
	}
	t.jobTime = time.Duration(solving / float64(max(jobs, 1)) * float64(time.Second))
	return t, nil
}

func simulatedMember(id string) cluster.Member {
	return cluster.Member{ID: id, Name: id, BuildID: "simulated", Counters: 1 << 30, Note: func(string) {}}
}

// ServerCommand is the embedded server in a process of its own, so that its cost can be told.
func ServerCommand() *cobra.Command {
	return &cobra.Command{Use: "server DIR", Hidden: true, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		member := simulatedMember("server")
		member.ServerDir, member.Note = args[0], func(text string) { process.Progress("%s", text) }
		node, err := cluster.Join(cmd.Context(), cluster.Options{Listen: "127.0.0.1:0"}, member)
		if err != nil {
			return err
		}
		<-cmd.Context().Done()
		return node.Close()
	}}
}

// swarm is the simulated nodes. Each asks for the job of every input as soon as it
// has it, which is the most contention that real nodes could cause.
type swarm struct {
	traffic
	nodes []*cluster.Node
	// sent holds each input's sending, by hash.
	sent             sync.Map
	arrived, granted atomic.Int64

	mu   sync.Mutex
	lags []float64 // milliseconds
}

type sending struct {
	data []byte
	at   time.Time
}

func (s *swarm) join(ctx context.Context, url string) error {
	member := simulatedMember(strconv.Itoa(len(s.nodes)))
	member.Input = func(hash string) ([]byte, error) {
		value, _ := s.sent.Load(hash)
		return value.(sending).data, nil
	}
	node, err := cluster.Join(ctx, cluster.Options{Join: url}, member)
	if err == nil {
		s.nodes = append(s.nodes, node)
	}
	return err
}

// work takes in inputs and claims their jobs, until ctx ends.
func (s *swarm) work(ctx context.Context, node *cluster.Node) error {
	jobs := make(chan string, 1<<14)
	defer close(jobs)
	go func() {
		for job := range jobs {
			if ctx.Err() == nil && node.Claim(job) == stage.Granted {
				s.granted.Add(1)
				time.AfterFunc(s.jobTime, func() { node.Finish(job, s.counters) })
			}
			s.arrived.Add(1)
		}
	}()
	for ctx.Err() == nil {
		err := node.Import(func(_ string, data []byte) error {
			hash := store.Hash(data)
			value, _ := s.sent.Load(hash)
			s.mu.Lock()
			s.lags = append(s.lags, time.Since(value.(sending).at).Seconds()*1000)
			s.mu.Unlock()
			jobs <- hash
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replay deals the inputs out among the nodes, and waits until all have dealt with all.
func (s *swarm) replay(ctx context.Context, speed int) error {
	ctx, cancel := context.WithTimeout(ctx, loadLimit)
	defer cancel()
	s.arrived.Store(0)
	s.granted.Store(0)
	began := time.Now()
	for i, input := range s.inputs {
		time.Sleep(time.Until(began.Add(input.at / time.Duration(speed))))
		data := append(slices.Clone(input.data), byte(speed)) // new to the server in each replay
		s.sent.Store(store.Hash(data), sending{data, time.Now()})
		if err := errors.Join(s.nodes[i%len(s.nodes)].Export(data), ctx.Err()); err != nil {
			return err
		}
	}
	for want := int64(len(s.inputs) * (len(s.nodes) - 1)); s.arrived.Load() < want; time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil {
			return fmt.Errorf("%d of %d inputs arrived: %w", s.arrived.Load(), want, ctx.Err())
		}
	}
	return nil
}

// loadServer measures a server on one core under the traffic, and prints the figures.
func loadServer(ctx context.Context, core int, dir string, recorded traffic, nodes int) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	serving, stopServer := context.WithCancel(ctx)
	defer stopServer()
	server := process.Pinned(serving, []int{core}, []string{self, "server", filepath.Join(dir, "server")})
	url, wait, err := startListener(server)
	if err != nil {
		return err
	}
	s := &swarm{traffic: recorded}
	working, stopNodes := context.WithCancel(ctx)
	var group errgroup.Group
	defer func() {
		stopNodes()
		for _, node := range s.nodes {
			group.Go(node.Close)
		}
		err = errors.Join(err, group.Wait())
		stopServer()
		if end := wait(); !errors.Is(end, context.Canceled) {
			err = errors.Join(err, end)
		}
	}()
	_, empty, err := process.Usage(server.Process.Pid)
	if err != nil {
		return err
	}
	for i := range nodes {
		if err := s.join(ctx, url); err != nil {
			return err
		}
		node := s.nodes[i]
		group.Go(func() error { return s.work(working, node) })
	}
	return s.measure(ctx, server.Process.Pid, empty)
}

// measure is given the server's memory before any node had joined.
func (s *swarm) measure(ctx context.Context, pid int, empty float64) error {
	table := figure.NewTable(fmt.Sprintf("%d simulated nodes, %d inputs", len(s.nodes), len(s.inputs)),
		"Inputs a second", "Server CPU, of one core", "Server peak MiB", "Lag, median", "Lag, 99th percentile", "Jobs granted twice")
	var quiet, perInput, peak float64
	for _, speed := range []int{0, 1, 4} {
		process.Progress("replaying at speed %d", speed)
		before, _, err := process.Usage(pid)
		if err != nil {
			return err
		}
		began := time.Now()
		if speed == 0 {
			time.Sleep(quietTime)
		} else if err := s.replay(ctx, speed); err != nil {
			return err
		}
		var after float64
		if after, peak, err = process.Usage(pid); err != nil {
			return err
		}
		cpu, seconds := after-before, time.Since(began).Seconds()
		share, memory := fmt.Sprintf("%.1f%%", 100*cpu/seconds), fmt.Sprintf("%.0f", peak)
		if speed == 0 {
			quiet = cpu / seconds
			table.Add("No traffic", 0, share, memory)
			continue
		}
		perInput = max(perInput, (cpu-quiet*seconds)/float64(len(s.inputs)))
		s.mu.Lock()
		lags := slices.Sorted(slices.Values(s.lags))
		s.lags = nil
		s.mu.Unlock()
		table.Add(fmt.Sprintf("Replayed at %dx", speed), fmt.Sprintf("%.0f", float64(len(s.inputs))/seconds), share, memory,
			fmt.Sprintf("%.0f ms", figure.Median(lags)), fmt.Sprintf("%.0f ms", lags[len(lags)*99/100]), max(int(s.granted.Load())-len(s.inputs), 0))
	}
	table.Print(os.Stdout)

	// The server's work grows with the nodes, whatever their cores.
	estimate := figure.NewTable("Estimate for 1,000 cores", "Server CPU for each input and its job", "Inputs a second for each server core", "Server CPU without traffic", "Server MiB")
	for _, nodes := range []int{20, 100, 1000} {
		scale := float64(nodes) / float64(len(s.nodes))
		estimate.Add(fmt.Sprintf("%d nodes with `-j %d`", nodes, 1000/nodes), fmt.Sprintf("%.1f ms", 1000*perInput*scale),
			fmt.Sprintf("%.0f", 1/(perInput*scale)), fmt.Sprintf("%.1f%%", 100*quiet*scale), fmt.Sprintf("%.0f", empty+(peak-empty)*scale))
	}
	estimate.Print(os.Stdout)
	return nil
}
