package kmeans

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/wire"
)

// metrics follows a coordinator, a worker or both, for Prometheus.
type metrics struct {
	registry *prometheus.Registry
	conn     atomic.Pointer[wire.Conn]

	phase                                      *prometheus.GaugeVec
	progress, moved, shift, workers, jobs      prometheus.Gauge
	iterations                                 prometheus.Counter
	passes, passErrors, passRows, passDuration *prometheus.CounterVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Namespace: "kmeans", Name: name, Help: help})
	}
	byPass := func(name, help string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Namespace: "kmeans", Name: name, Help: help}, []string{"pass"})
	}
	return &metrics{
		registry:   registry,
		phase:      with.NewGaugeVec(prometheus.GaugeOpts{Name: "kmeans_phase", Help: "1 for the phase that the job is in."}, []string{"phase"}),
		iterations: with.NewCounter(prometheus.CounterOpts{Name: "kmeans_iterations_total", Help: "Iterations that this coordinator has run."}),
		progress:   gauge("pass_progress_ratio", "Share of the rows that the current pass has covered."),
		moved:      gauge("rows_moved", "Rows that changed cluster in the last iteration."),
		shift:      gauge("shift", "Summed squared movement of the centroids in the last iteration."),
		workers:    gauge("workers", "Workers that serve this coordinator."),
		jobs:       gauge("worker_jobs", "Jobs that this worker has open."),

		passes:       byPass("worker_passes_total", "Passes that this worker has run."),
		passErrors:   byPass("worker_pass_errors_total", "Passes that failed on this worker."),
		passRows:     byPass("worker_rows_total", "Rows that this worker's passes have covered."),
		passDuration: byPass("worker_pass_seconds_total", "Time that this worker has spent in passes."),
	}
}

func (m *metrics) Phase(name string) {
	m.phase.Reset()
	m.phase.WithLabelValues(name).Set(1)
}

func (m *metrics) Iterated(_, _ int, moved int64, shift float64) {
	m.iterations.Inc()
	if moved >= 0 {
		m.moved.Set(float64(moved))
	}
	m.shift.Set(shift)
}

func (m *metrics) Advanced(done, total int64)  { m.progress.Set(float64(done) / float64(max(total, 1))) }
func (m *metrics) Workers(count int)           { m.workers.Set(float64(count)) }
func (m *metrics) setJobs(open int)            { m.jobs.Set(float64(open)) }
func (m *metrics) watchHealth(conn *wire.Conn) { m.conn.Store(conn) }

func (m *metrics) served(pass string, rows int64, took time.Duration, err error) {
	m.passes.WithLabelValues(pass).Inc()
	m.passRows.WithLabelValues(pass).Add(float64(rows))
	m.passDuration.WithLabelValues(pass).Add(took.Seconds())
	if err != nil {
		m.passErrors.WithLabelValues(pass).Inc()
	}
}

// serve listens on address, unless that is empty.
func (m *metrics) serve(ctx context.Context, address string, log hclog.Logger) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fault.Usage.Errorf("--metrics-addr: %w", err)
	}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if conn := m.conn.Load(); conn == nil || !conn.Connected() {
			http.Error(w, "not connected to NATS", http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n"))
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	log.Info("serving metrics", "address", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}
