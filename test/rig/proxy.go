package rig

import (
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Faults gives the share of requests that meet each fault. The shares add up to at most 1.
type Faults struct {
	Busy  float64 // The request is answered with 503, and never reaches the server.
	Cut   float64 // The server acts, but the connection breaks partway through the reply.
	Stall float64 // The server acts, but the reply falls silent partway, until the client gives up.
}

// FaultCounts gives the number of requests that met each fault.
type FaultCounts struct{ Busy, Cut, Stall, Expired int }

// Proxy is a bucket behind an unreliable network.
type Proxy struct {
	Bucket
	forward *httputil.ReverseProxy
	// keyFile is a credentials file with a temporary key, and validKey is the number of the only such key that is accepted.
	keyFile  string
	validKey atomic.Int64

	mu     sync.Mutex
	random *rand.Rand
	faults Faults
	counts FaultCounts
}

// Proxy puts a proxy in front of the bucket. The seed fixes the faults that the n-th request meets.
func (b Bucket) Proxy(t testing.TB, seed uint64, faults Faults) *Proxy {
	t.Helper()
	server, err := url.Parse(b.Endpoint)
	require.NoError(t, err)
	address := FreeAddress(t)
	p := &Proxy{Bucket: b.at("http://" + address), random: rand.New(rand.NewPCG(seed, 0)), faults: faults}
	// This proxy keeps the Host header, which is signed.
	p.forward = httputil.NewSingleHostReverseProxy(server)
	p.forward.ErrorLog = log.New(io.Discard, "", 0)
	p.keyFile = File(t, nil)
	p.RenewKeys(t)
	t.Cleanup(serve(t, address, http.HandlerFunc(p.handle)))
	return p
}

// SetFaults applies to later requests.
func (p *Proxy) SetFaults(faults Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = faults
}

// Counts returns the faults so far.
func (p *Proxy) Counts() FaultCounts {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	if p.acceptKey(r) {
		p.draw().ServeHTTP(w, r)
		return
	}
	p.mu.Lock()
	p.counts.Expired++
	p.mu.Unlock()
	refuse(w, http.StatusBadRequest, "ExpiredToken")
}

// draw picks the fate of one request.
func (p *Proxy) draw() http.Handler {
	p.mu.Lock()
	defer p.mu.Unlock()
	lot, share := p.random.Float64(), p.random.Float64()
	switch f := p.faults; {
	case lot < f.Busy:
		p.counts.Busy++
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, http.StatusServiceUnavailable, "SlowDown")
		})
	case lot < f.Busy+f.Cut:
		p.counts.Cut++
		return p.breakOff(share, false)
	case lot < f.Busy+f.Cut+f.Stall:
		p.counts.Stall++
		return p.breakOff(share, true)
	default:
		return p.forward
	}
}

// breakOff passes on a share of the reply's body. If that is no bytes, the client gets no header either.
func (p *Proxy) breakOff(share float64, stall bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := finalReply{httptest.NewRecorder()}
		p.forward.ServeHTTP(reply, r)
		if body := reply.Body.Next(int(share * float64(reply.Body.Len()))); len(body) > 0 {
			maps.Copy(w.Header(), reply.Header())
			w.WriteHeader(reply.Code)
			_, _ = w.Write(body)
			_ = http.NewResponseController(w).Flush()
		}
		if stall {
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler)
	})
}

// finalReply records a reply without the "100 Continue" that may come before it.
type finalReply struct{ *httptest.ResponseRecorder }

func (r finalReply) WriteHeader(status int) {
	if status != http.StatusContinue {
		r.ResponseRecorder.WriteHeader(status)
	}
}
