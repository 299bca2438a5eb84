package dataset_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
)

func TestAutomaticChoice(t *testing.T) {
	for name, encode := range encoders {
		t.Run(name, func(t *testing.T) {
			var columns []column
			for _, name := range []string{"id", "user_id", "CustomerID", "Order Id", "humid", "GRID", "w", "age", "late"} {
				columns = append(columns, col(name, i32, "[1]"))
			}
			enter(t, files{"day=1/a": encode(t, append(columns, col("name", text, `["a"]`), col("void", f64, "[null]"))...)})
			plan := open(t, local, choosing(dataset.Selection{Weights: "W", Exclude: []string{"age"}, Empty: []string{"late"}}), ".")
			require.Equal(t, dataset.Layout{Columns: []string{"humid", "GRID"}, Dims: 2}, plan.Layout)
			require.Equal(t, []string{"id", "user_id", "CustomerID", "Order Id"}, plan.IDs)
			require.Equal(t, "w", plan.Weights)
			require.Equal(t, "[{w the weights} {age excluded} {late wholly empty} {name not numeric (text)} "+
				"{void wholly empty} {day a partition value}]", fmt.Sprint(plan.LeftOut[4:]))

			plan = open(t, local, choosing(dataset.Selection{Columns: []string{"age", "id"}, Keep: []string{"name", "user_id"}}), ".")
			require.Equal(t, []string{"age", "id"}, plan.Columns)
			require.Equal(t, []string{"user_id", "CustomerID", "Order Id", "name"}, plan.Carried)
		})
	}
}

func TestOneVectorColumnIsTheFeatures(t *testing.T) {
	vector := func(name string) column { return col(name, arrow.ListOf(f32), "[[1, 2]]") }
	enter(t, files{"one": asParquet(t, col("n", i32, "[7]"), vector("v")), "two": asParquet(t, vector("v"), vector("u"))})
	require.Equal(t, dataset.Layout{Columns: []string{"v"}, Vector: true, Dims: 2}, open(t, local, dataset.Options{}, "one").Layout)
	requireFault(t, failure(t, dataset.Options{}, "two"), fault.Usage, `"v" "u"`, "--columns")
	requireFault(t, failure(t, choosing(dataset.Selection{Columns: []string{"n", "v"}}), "one"), fault.Usage, "only feature")
}

func TestIDsInOneLetterCase(t *testing.T) {
	enter(t, files{"a.csv": "CUSTOMERID,userid,HUMID,valid\n1,2,3,4\n"})
	require.Equal(t, []string{"HUMID", "valid"}, open(t, local, dataset.Options{}, "a.csv").Columns)
}

func TestTimesAndBooleansAreFeaturesOnlyByName(t *testing.T) {
	stamp := func(unit arrow.TimeUnit, json string) column {
		return col("at", &arrow.TimestampType{Unit: unit}, json)
	}
	rest := []column{
		col("day", arrow.FixedWidthTypes.Date32, "[2, null]"),
		col("clock", arrow.FixedWidthTypes.Time32ms, "[5, 0]"), col("on", arrow.FixedWidthTypes.Boolean, "[true, false]"),
		col("x", f32, "[1, 2]"),
	}
	enter(t, files{
		"t/1":    asParquet(t, append(rest, stamp(arrow.Microsecond, "[7000000, 0]"))...),
		"t/2":    asArrow(t, append(rest, stamp(arrow.Second, "[7, 0]"))...),
		"took":   asArrow(t, col("took", arrow.FixedWidthTypes.Duration_ms, "[3, -1]")),
		"number": asArrow(t, col("at", i64, "[1]")), "date": asArrow(t, col("at", arrow.FixedWidthTypes.Date32, "[1]")),
	})
	plan := open(t, local, dataset.Options{}, "t")
	require.Equal(t, []string{"x"}, plan.Columns)
	require.Equal(t, "a date, which only --columns makes a feature", plan.LeftOut[0].Reason)

	named := func(names ...string) dataset.Options { return choosing(dataset.Selection{Columns: names}) }
	want := []float64{7e9, 2 * 86400e9, 5e6, 1, 0, null, 0, 0}
	require.Equal(t, append(want, want...), readAll(t, local, open(t, local, named("at", "day", "clock", "on"), "t")))
	require.Equal(t, []float64{3e6, -1e6}, readAll(t, local, open(t, local, named("took"), "took")))
	require.Equal(t, []float64{1, 0, 1, 0}, readAll(t, local, open(t, local, named("on"), "t")))
	requireFault(t, failure(t, named("at"), "t", "number"), fault.Data, "a number in number, but of type timestamp in t/1")
	requireFault(t, failure(t, named("at"), "t", "date"), fault.Data, "timestamp in t/1, but of type date in date")
}

func TestAMixedColumnSaysWhyItIsText(t *testing.T) {
	enter(t, files{"a.csv": "x,code\n1,17\n2,A1\n3,B2\n4,C3\n"})
	require.Equal(t, `text, as "A1" in row 1 (line 3) is not a number`, open(t, local, dataset.Options{}, "a.csv").LeftOut[0].Reason)
}

func TestOptionalColumnsAreUsedIfPresent(t *testing.T) {
	enter(t, files{"all.csv": "x,key,tag,w\n1,2,3,4\n", "few.csv": "x,row_id\n1,2\n"})
	sel := dataset.Selection{
		Columns: []string{"x"}, IDs: []string{"key"}, Keep: []string{"tag"}, Weights: "w", Optional: []string{"key", "tag", "w"},
	}
	plan := open(t, local, choosing(sel), "all.csv")
	require.Equal(t, []string{"key", "tag", "w"}, append(plan.Carried, plan.Weights))
	plan = open(t, local, choosing(sel), "few.csv")
	require.Equal(t, []string{"row_id", ""}, append(plan.Carried, plan.Weights))
	sel.Optional = []string{"key", "w"}
	requireFault(t, failure(t, choosing(sel), "few.csv"), fault.Usage, `no column "tag"`)
}

func TestBadChoices(t *testing.T) {
	x := col("x", f64, "[1]")
	enter(t, files{
		"a.csv": "height,weight,name\n1,2,ann\n", "b.csv": "height,name\n1,bo\n", "words.csv": "name,id\nann,1\nbo,2\n",
		"stray.csv": "x\n1\n2\n3\n4\nfive\n6\n7\n8\n9\n", "twice": asArrow(t, x, x, col("y", f64, "[1]")),
		"number": asArrow(t, x), "word": asArrow(t, col("x", text, `["a"]`)),
		"wide": asArrow(t, col("v", arrow.FixedSizeListOf(dataset.MaxDims+1, f32), "[null]")),
	})
	named := func(names ...string) dataset.Selection { return dataset.Selection{Columns: names} }
	for _, c := range []struct {
		sel     dataset.Selection
		inputs  []string
		kind    fault.Kind
		mention string
	}{
		{named("heigh"), []string{"a.csv"}, fault.Usage, `the nearest name is "height"`},
		{dataset.Selection{Keep: []string{"nme"}}, []string{"a.csv"}, fault.Usage, `the nearest name is "name"`},
		{dataset.Selection{Columns: []string{"age"}, FromModel: true}, []string{"a.csv"}, fault.Data, `a.csv has no column "age"`},
		{named("name"), []string{"a.csv"}, fault.Usage, "text"},
		{dataset.Selection{Columns: []string{"weight"}, Weights: "weight"}, []string{"a.csv"}, fault.Usage, "both"},
		{named(), []string{"b.csv", "a.csv"}, fault.Data, `b.csv has no column "weight", which a.csv has`},
		{named(), []string{"word", "number"}, fault.Data, "a number in number, but of type text in word"},
		{named(), []string{"words.csv"}, fault.Data, "no numeric column"},
		{named(), []string{"stray.csv"}, fault.Data, `stray.csv: column "x", row 4 (line 6)`},
		{named(), []string{"twice"}, fault.Data, `more than one column called "x"`},
		{named("v"), []string{"wide"}, fault.Data, "the limit is 65536"},
	} {
		requireFault(t, failure(t, choosing(c.sel), c.inputs...), c.kind, c.mention)
	}
	require.NoError(t, failure(t, choosing(named("y")), "twice"))
}

func TestColumnsAreMatchedByName(t *testing.T) {
	enter(t, files{
		"1": asParquet(t, col("x", i32, "[1]"), col("y", f32, "[2]"), col("tag", i32, "[5]")),
		"2": asArrow(t, col("tag", f64, "[0.5]"), col("Y", f64, "[0.1]"), col("x", f64, "[3]")),
		"3": asArrow(t, col("x", arrow.Null, "[null]"), col("y", f32, "[4]")),
	})
	plan := open(t, local, choosing(dataset.Selection{Exclude: []string{"tag"}, Keep: []string{"*"}}), ".")
	require.Equal(t, []float64{1, 2, 3, 0.1, null, 4}, readAll(t, local, plan))
	require.Equal(t, []string{"1|2|5", "3|0.1|0.5", "(null)|4|(null)"}, carried(t, plan))

	enter(t, files{"1": asArrow(t, col("a", i32, "[1]"), col("A", i32, "[2]")), "2": asArrow(t, col("A", i32, "[4]"), col("a", i32, "[3]"))})
	require.Equal(t, []float64{1, 2, 3, 4}, readAll(t, local, open(t, local, dataset.Options{}, ".")))
}

func TestPartitionValues(t *testing.T) {
	enter(t, files{
		"t/region=a%2Fb/n=007/p.csv": "x,w\n1,5\n2,6\n", "t/region=__HIVE_DEFAULT_PARTITION__/n=8/p.csv": "x,w\n3,7\n",
	})
	plan := open(t, local, choosing(dataset.Selection{Keep: []string{"region", "n"}}), "t")
	require.Equal(t, []string{"x", "w"}, plan.Columns)
	require.Equal(t, []string{"(null)|8", "a/b|007", "a/b|007"}, carried(t, plan))
	for _, c := range []struct {
		sel             dataset.Selection
		values, weights []float64
	}{
		{dataset.Selection{Columns: []string{"x", "n", "w"}}, []float64{3, 8, 7, 1, 7, 5, 2, 7, 6}, nil},
		{dataset.Selection{Columns: []string{"n"}, Weights: "w"}, []float64{8, 7, 7}, []float64{7, 5, 6}},
		{dataset.Selection{Columns: []string{"x"}, Weights: "n"}, []float64{3, 1, 2}, []float64{8, 7, 7}},
	} {
		got, err := collect(t, local, open(t, local, choosing(c.sel), "t"), 2)
		require.NoError(t, err)
		require.Equal(t, c.values, got.values)
		require.Equal(t, c.weights, got.weights)
	}
}

func TestCarriedTypesAreUnified(t *testing.T) {
	stamp := func(unit arrow.TimeUnit) arrow.DataType { return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"} }
	for _, c := range []struct {
		a, b column
		typ  arrow.DataType
		want []string
	}{
		{col("k", i32, "[1]"), col("k", i64, "[9007199254740993]"), i64, []string{"1", "9007199254740993"}},
		{col("k", i32, "[1]"), col("k", text, `["0001"]`), text, []string{"1", "0001"}},
		{col("k", &arrow.DictionaryType{IndexType: i32, ValueType: text}, `["a"]`), col("k", arrow.BinaryTypes.StringView, `["b"]`), text, []string{"a", "b"}},
		{col("k", arrow.LargeListOf(i32), "[[1]]"), col("k", arrow.FixedSizeListOf(2, f32), "[[2, 0.5]]"), arrow.ListOf(f64), []string{"[1]", "[2,0.5]"}},
		{col("k", stamp(arrow.Second), "[1]"), col("k", stamp(arrow.Millisecond), "[1]"), stamp(arrow.Millisecond), []string{"1970-01-01T00:00:01Z", "1970-01-01T00:00:00.001Z"}},
	} {
		x := col("x", f64, "[1]")
		enter(t, files{"a": asArrow(t, x, c.a), "b": asArrow(t, x, c.b)})
		plan := open(t, local, choosing(dataset.Selection{IDs: []string{"k"}}), ".")
		require.Equal(t, c.typ.String(), plan.CarriedSchema().Field(0).Type.String())
		require.Equal(t, c.want, carried(t, plan))
	}
}

func TestNamesThatMatchNoColumnAreGlobs(t *testing.T) {
	enter(t, files{"a.csv": "f2,f1,F3,f[1],km/h,w,tag_a,tag_b\n1,2,3,4,5,6,7,8\n"})
	chosen := func(sel dataset.Selection) []string { return open(t, local, choosing(sel), "a.csv").Columns }
	require.Equal(t, []string{"f2", "f1"}, chosen(dataset.Selection{Columns: []string{"f?"}}))
	require.Equal(t, []string{"f[1]", "km/h"}, chosen(dataset.Selection{Columns: []string{"f[1]", "K*"}}))
	require.Equal(t, []string{"F3", "km/h"},
		chosen(dataset.Selection{Columns: []string{"*"}, Exclude: []string{"f*"}, IDs: []string{"tag_*"}, Weights: "w"}))
	requireFault(t, failure(t, choosing(dataset.Selection{Exclude: []string{"g*"}}), "a.csv"), fault.Usage, `no column "g*"`)
	requireFault(t, failure(t, choosing(dataset.Selection{Columns: []string{"f?"}, FromModel: true}), "a.csv"), fault.Data, `no column "f?"`)
}
