// Command outside uses the package as a service would, from a module of its own. It runs two fits at once and cancels
// one. It fails if that leaves a goroutine behind, or changes a setting of the process.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/kmeans/kmeans"
)

// atIteration calls a function in each iteration of a fit.
type atIteration func()

func (f atIteration) Iterated(int, int, int64, float64) { f() }
func (atIteration) Phase(string)                        {}
func (atIteration) Advanced(int64, int64)               {}
func (atIteration) Workers(int)                         {}

func main() {
	input, kept, cancelled := os.Args[1], os.Args[2], os.Args[3]
	debug.SetGCPercent(77)
	goroutines, memoryLimit := runtime.NumGoroutine(), debug.SetMemoryLimit(-1)

	// Neither fit gets past its first iteration until the other is in its own.
	var bothIterating, fits sync.WaitGroup
	bothIterating.Add(2)
	fit := func(ctx context.Context, output string, then func()) error {
		meet := sync.OnceFunc(func() {
			bothIterating.Done()
			bothIterating.Wait()
			then()
		})
		_, err := kmeans.Fit(ctx, kmeans.FitOptions{
			Inputs: []string{input}, Output: output, K: 20, Seed: 3, Init: kmeans.InitRandom, Scale: kmeans.ScaleStandard,
			MaxIter: new(15), Tol: new(0.0), Memory: 1 << 30, Progress: atIteration(meet),
		})
		return err
	}
	fits.Go(func() {
		err := fit(context.Background(), kept, func() {})
		if err != nil {
			log.Fatal(err)
		}
	})
	fits.Go(func() {
		ctx, cancel := context.WithCancel(context.Background())
		err := fit(ctx, cancelled, cancel)
		if !errors.Is(err, context.Canceled) {
			log.Fatalf("the cancelled fit returned: %v", err)
		}
	})
	fits.Wait()
	model, err := kmeans.Load(context.Background(), kept)
	if err != nil {
		log.Fatal(err)
	}

	for start := time.Now(); runtime.NumGoroutine() > goroutines; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 15*time.Second {
			_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
			log.Fatal("goroutines were left behind")
		}
	}
	if debug.SetGCPercent(100) != 77 || debug.SetMemoryLimit(-1) != memoryLimit {
		log.Fatal("the garbage collector's settings have changed")
	}
	fmt.Println(model.K)
}
