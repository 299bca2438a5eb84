package feature

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLogsAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		x := math.Ldexp(1+random.Float64(), int(random.NormFloat64()*[]float64{2, 20, 200}[random.IntN(3)]))
		y := Log(x)
		if math.Abs(y/math.Log1p(x)-1) > 0x1p-50 || math.Abs(InverseLog(y)/math.Expm1(y)-1) > 0x1p-50 {
			t.Fatalf("Log(%g) = %g, and InverseLog of that is %g", x, y, InverseLog(y))
		}
		if Log(-x) != -y || InverseLog(-y) != -InverseLog(y) {
			t.Fatalf("the sign of %g is not kept", x)
		}
	}
}

func TestLogsAtTheEdges(t *testing.T) {
	for _, x := range []float64{0, math.SmallestNonzeroFloat64, 1e-300, math.Inf(1), math.Inf(-1)} {
		require.Equal(t, x, Log(x))
		require.Equal(t, x, InverseLog(x))
	}
	require.True(t, math.IsNaN(Log(math.NaN())) && math.IsNaN(InverseLog(math.NaN())))
	require.InEpsilon(t, math.MaxFloat64, InverseLog(Log(math.MaxFloat64)), 1e-12)
	require.Equal(t, math.MaxFloat64, InverseLog(1e300))
}

func TestNamesNeverRepeat(t *testing.T) {
	e := Encoding{Categories: []Categorical{{"plan", []string{"", "(other)", "pro"}}}}
	require.Equal(t, []string{"plan=pro", "plan=(missing)", "plan=(other)", "plan=pro'", "plan=(other)'"}, e.Names([]string{"plan=pro"}))
}

func TestOtherSpellingsOfAValueAreThatValue(t *testing.T) {
	index := Categorical{Values: []string{"", "1", "2", "2.0", "3.0", "true"}}.Indexer([]string{"n/a"})
	for cell, want := range map[string]int{"n/a": 0, "1.0": 1, "2": 2, "2.0": 3, "3": 4, "True": 5, "01": 6, "false": 6} {
		require.Equal(t, want, index(cell), cell)
	}
}

func BenchmarkLog(b *testing.B) {
	values, e := make([]float64, 4096), Encoding{Log: []int{0}}
	for b.Loop() {
		for i := range values {
			values[i] = float64(i)
		}
		e.TakeLogs(values, 1)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(values)), "ns/value")
}
