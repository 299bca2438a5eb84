package main

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
	"github.com/kmeans/kmeans/worker"
	"github.com/kmeans/kmeans/worker/cache"
)

const (
	// memoryShare is how much of the cgroup's limit, or of the machine, --memory takes by default.
	memoryShare = 0.8
	// defaultCacheDir is on disk, which /tmp often is not.
	defaultCacheDir = "/var/tmp"
	leastPatience   = time.Second
)

// process holds the resources and connections of a coordinator or a worker. None of them affects a result.
type process struct {
	*app
	nats                        wire.Options
	threads                     int
	memory, cacheDir, cacheSize string
	metricsAddr                 string

	cache   *cache.Cache
	metrics *metrics
}

func (p *process) flags(flags *pflag.FlagSet) {
	flags.IntVar(&p.threads, "threads", 0, "threads to compute on (default: the CPUs of the cgroup or the machine)")
	flags.StringVar(&p.memory, "memory", "", "the most memory to use, a `size` such as 4GiB (default: 80% of the cgroup's or the machine's)")
	flags.StringVar(&p.cacheDir, "cache-dir", "", "the `folder` for rows that exceed --memory (default: $TMPDIR, or "+defaultCacheDir+")")
	flags.StringVar(&p.cacheSize, "cache-size", "", "the most that --cache-dir may hold, a `size`; further rows are read again in every pass (default: the free space, less 1GiB)")
	flags.StringVar(&p.nats.URL, "nats", "", "the `URL` of the NATS server where coordinators and workers meet")
	flags.StringVar(&p.nats.Pool, "pool", wire.DefaultPool, "workers serve only the coordinators with the same pool `name`")
	flags.StringVar(&p.nats.Token, "nats-token", "", "the NATS `token`; prefer KMEANS_NATS_TOKEN, which other users cannot see")
	flags.StringVar(&p.nats.CredentialsFile, "nats-creds", "", "a NATS credentials `file`")
	flags.StringVar(&p.nats.CAFile, "nats-ca", "", "the `file` of certificate authorities to trust for NATS")
	flags.StringVar(&p.nats.CertFile, "nats-cert", "", "the client certificate `file` for NATS")
	flags.StringVar(&p.nats.KeyFile, "nats-key", "", "the key `file` of --nats-cert")
	flags.DurationVar(&p.nats.Patience, "patience", wire.DefaultPatience, "exit 75 once NATS, the store or the workers have been away this long")
	flags.StringVar(&p.metricsAddr, "metrics-addr", "", "serve /metrics and /healthz on this `address`, such as 127.0.0.1:9090")
}

// start checks the flags, and sets up the memory budget and the metrics. The caller must call stop.
func (p *process) start(ctx context.Context) (stop func(), err error) {
	if p.threads < 0 {
		return nil, fault.Usage.Errorf("--threads must be at least 1")
	}
	if p.nats.Patience < leastPatience {
		return nil, fault.Usage.Errorf("--patience must be at least %v", leastPatience)
	}
	p.threads, p.nats.Log = cmp.Or(p.threads, runtime.GOMAXPROCS(0)), p.log
	budget, err := p.budget()
	if err != nil {
		return nil, err
	}
	diskSize, err := p.diskSize()
	if err != nil {
		return nil, err
	}
	p.cache = cache.New(cache.Options{
		Memory: int64(min(budget, 1<<62)), Folder: cmp.Or(p.cacheDir, os.Getenv("TMPDIR"), defaultCacheDir),
		DiskSize: diskSize, TuneRuntime: true, Log: p.log,
	})
	p.metrics = newMetrics()
	return p.metrics.serve(ctx, p.metricsAddr, p.log)
}

func (p *process) budget() (uint64, error) {
	if p.memory != "" {
		bytes, err := humanize.ParseBytes(p.memory)
		if err != nil {
			return 0, fault.Usage.Errorf("--memory must be a size such as 512MiB or 4GiB, not %q", p.memory)
		}
		return bytes, nil
	}
	limit, err := memlimit.FromSystem()
	if ofGroup, groupErr := memlimit.FromCgroup(); groupErr == nil && (err != nil || ofGroup < limit) {
		limit, err = ofGroup, nil
	}
	if err != nil {
		return 0, fault.Usage.Errorf("the machine's memory is not known, so give --memory: %w", err)
	}
	return uint64(memoryShare * float64(limit)), nil
}

// diskSize is --cache-size as cache.Options takes it, where 0 means no limit. So a size of 0 becomes one byte.
func (p *process) diskSize() (int64, error) {
	if p.cacheSize == "" {
		return 0, nil
	}
	bytes, err := humanize.ParseBytes(p.cacheSize)
	if err != nil {
		return 0, fault.Usage.Errorf("--cache-size must be a size such as 20GiB, not %q", p.cacheSize)
	}
	return int64(min(max(bytes, 1), 1<<62)), nil
}

// serve is a worker on conn.
func (p *process) serve(ctx context.Context, conn *wire.Conn, st store.Store, opts worker.Options) error {
	opts.Threads, opts.Patience, opts.Served, opts.Jobs = p.threads, p.nats.Patience, p.metrics.served, p.metrics.setJobs
	return worker.Serve(ctx, conn, exec.Host{Store: st, Cache: p.cache, Threads: p.threads}, opts)
}
