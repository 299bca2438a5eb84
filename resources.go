package kmeans

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/hashicorp/go-hclog"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
	"github.com/kmeans/kmeans/worker"
	"github.com/kmeans/kmeans/worker/cache"
)

const (
	// memoryShare is how much of the cgroup's limit, or of the machine, a job takes by default.
	memoryShare = 0.8
	// defaultCacheDir is on disk, which /tmp often is not.
	defaultCacheDir = "/var/tmp"
	leastPatience   = time.Second
)

// Resources are what a job or a worker may use, and how it reaches its services. None of them affects a result.
type Resources struct {
	Threads int
	// Memory is the most bytes to use. The default is 80% of what the process has, so give jobs that run side by
	// side a share each.
	Memory int64
	// TuneRuntime sets the garbage collector's limit and pace for the whole process, so that Memory also bounds the
	// garbage. It suits a process that does nothing else.
	TuneRuntime bool
	// CacheDir takes the rows that exceed Memory, up to CacheSize bytes of them.
	CacheDir  string
	CacheSize *int64

	NATS NATS
	S3Access
	// Patience is how long NATS, the store or the workers may stay away.
	Patience time.Duration

	// MetricsAddr is an address on which to serve /metrics and /healthz, from a registry of their own.
	MetricsAddr string
	// Logger receives the log. With nil there is none.
	Logger hclog.Logger
}

// S3Access is for buckets that need more than the AWS_* settings. Each worker has its own.
type S3Access struct {
	// NoSignRequest reaches public buckets without credentials. A bucket that denies this is sent them all the same.
	NoSignRequest bool
	// RequesterPays accepts the charges of buckets that bill their readers.
	RequesterPays bool
}

// NATS is the server where coordinators and workers meet. A job with no URL runs inside this process.
type NATS struct {
	URL, Pool                                         string
	Token, CredentialsFile, CAFile, CertFile, KeyFile string
}

func (r Resources) withDefaults() Resources {
	r.Threads = cmp.Or(r.Threads, runtime.GOMAXPROCS(0))
	r.CacheDir = cmp.Or(r.CacheDir, os.Getenv("TMPDIR"), defaultCacheDir)
	r.NATS.Pool = cmp.Or(r.NATS.Pool, wire.DefaultPool)
	r.Patience = cmp.Or(r.Patience, wire.DefaultPatience)
	// The coordinator copies its logger's warnings into model.json, so each job needs a logger of its own.
	own := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Off})
	if r.Logger != nil {
		own.RegisterSink(&forwarder{r.Logger})
	}
	r.Logger = own
	return r
}

// forwarder is an hclog.SinkAdapter that passes every line on to the caller's logger.
type forwarder struct{ to hclog.Logger }

func (f *forwarder) Accept(_ string, level hclog.Level, message string, args ...any) {
	f.to.Log(level, message, args...)
}

func (r Resources) storeOptions() store.Options {
	return store.Options{Log: r.Logger, Patience: r.Patience, NoSignRequest: r.NoSignRequest, RequesterPays: r.RequesterPays}
}

func (r Resources) wireOptions() wire.Options {
	n := r.NATS
	options := wire.Options{
		URL: n.URL, Pool: n.Pool, Token: n.Token, CredentialsFile: n.CredentialsFile,
		CAFile: n.CAFile, CertFile: n.CertFile, KeyFile: n.KeyFile, Patience: r.Patience, Log: r.Logger,
	}
	if n.URL != "" {
		options.Build = buildIdentity()
	}
	return options
}

// process is the resources of a coordinator or a worker, while they are in use.
type process struct {
	Resources
	cache   *cache.Cache
	metrics *metrics
	stop    func()
}

// start checks the resources, and sets up the memory budget and the metrics. The caller must call stop.
func (r Resources) start(ctx context.Context) (*process, error) {
	r = r.withDefaults()
	if r.Threads < 1 {
		return nil, fault.Usage.Errorf("--threads must be at least 1")
	}
	if r.Patience < leastPatience {
		return nil, fault.Usage.Errorf("--patience must be at least %v", leastPatience)
	}
	budget, err := r.budget()
	if err != nil {
		return nil, err
	}
	options := cache.Options{Memory: budget, Folder: r.CacheDir, TuneRuntime: r.TuneRuntime, Log: r.Logger}
	if r.CacheSize != nil {
		options.DiskSize = max(*r.CacheSize, 1) // To the cache, 0 means no limit.
	}
	p := &process{Resources: r, cache: cache.New(options), metrics: newMetrics()}
	p.stop, err = p.metrics.serve(ctx, r.MetricsAddr, r.Logger)
	return p, err
}

func (r Resources) budget() (int64, error) {
	if r.Memory != 0 {
		return max(r.Memory, 0), nil
	}
	limit, err := memlimit.FromSystem()
	ofGroup, groupErr := memlimit.FromCgroup()
	if groupErr == nil && (err != nil || ofGroup < limit) {
		limit, err = ofGroup, nil
	}
	if err != nil {
		return 0, fault.Usage.Errorf("the machine's memory is not known, so give --memory: %w", err)
	}
	return int64(memoryShare * float64(min(limit, 1<<62))), nil
}

// serve is a worker on conn.
func (p *process) serve(ctx context.Context, conn *wire.Conn, st store.Store, options worker.Options) error {
	options.Threads, options.Patience = p.Threads, p.Patience
	options.Served, options.Jobs = p.metrics.served, p.metrics.setJobs
	return worker.Serve(ctx, conn, exec.Host{Store: st, Cache: p.cache, Threads: p.Threads}, options)
}
