package features

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

const markup = `<script>alert("=1+1")</script>`

// review is a row of the input. Its features are x and y, and an empty text or a NaN is missing.
type review struct {
	x, y, price       float64
	language, product string
	text              string
}

// reviews returns four groups of rows on a coarse grid, so that many distances tie. Each group has its own shares of
// a few languages, and one product that has a third of its rows. The other products occur once.
func reviews(count int) []review {
	random := newRandom(5)
	longPrefix := strings.Repeat("é", 100)
	languages := []string{"en", "de", "", markup, longPrefix + "1", longPrefix + "2"}
	rows := make([]review, count)
	for i := range rows {
		group := i % 4
		row := review{
			x: float64(40*group + random.IntN(9)), y: float64(random.IntN(9)), price: math.Round(8000*random.ExpFloat64()) / 8,
			language: languages[random.IntN(3+group)], product: "p" + strconv.Itoa(i), text: "review " + strconv.Itoa(i),
		}
		if random.IntN(3) == 0 {
			row.product = "bestseller " + strconv.Itoa(group)
		}
		if group == 3 || i%7 == 0 {
			row.price = math.NaN()
		}
		if i%101 == 0 {
			row.x = math.NaN()
		}
		rows[i] = row
	}
	return rows
}

// writeReviews divides the rows among CSV files, of which every second one has decimal commas.
func writeReviews(t *testing.T, rows []review, files int) string {
	t.Helper()
	folder, position := t.TempDir(), 0
	for number, some := range slices.Collect(slices.Chunk(rows, len(rows)/files)) {
		var text bytes.Buffer
		out, mark := csv.NewWriter(&text), "."
		if number%2 == 1 {
			out.Comma, mark = ';', ","
		}
		cell := func(x float64) string {
			return strings.NewReplacer("NaN", "", ".", mark).Replace(fmt.Sprintf("%.4f", x))
		}
		records := [][]string{{"id", "x", "y", "price", "language", "product", "text"}}
		for _, row := range some {
			records = append(records, []string{strconv.Itoa(position), cell(row.x), cell(row.y), cell(row.price), row.language, row.product, row.text})
			position++
		}
		require.NoError(t, out.WriteAll(records))
		require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%03d.csv", number)), text.Bytes(), 0o644))
	}
	return folder
}

// describedCluster is a row of clusters.parquet.
type describedCluster struct {
	Cluster         int32
	Size            int64
	Radius          float64
	IDs             []string       `json:"id_typical"`
	Texts           []string       `json:"text_typical"`
	TextShares      []result.Share `json:"text_shares"`
	Price           *float64       `json:"price_mean"`
	Languages       []result.Share `json:"language_shares"`
	LanguageCounted int64          `json:"language_counted"`
	Products        []result.Share `json:"product_shares"`
	ProductCounted  int64          `json:"product_counted"`
}

func clustersFile(t *testing.T, folder string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, result.ClustersName))
	require.NoError(t, err)
	return data
}

func readClusters(t *testing.T, folder string) (clusters []describedCluster, columns []string) {
	t.Helper()
	table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(clustersFile(t, folder)), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	for batches := array.NewTableReader(table, 0); batches.Next(); {
		text, err := json.Marshal(batches.RecordBatch())
		require.NoError(t, err)
		var some []describedCluster
		require.NoError(t, json.Unmarshal(text, &some))
		clusters = append(clusters, some...)
	}
	for _, field := range table.Schema().Fields() {
		columns = append(columns, field.Name)
	}
	return clusters, columns
}

// describeAgain computes from the assignments what must be exact in the description of cluster c.
func describeAgain(rows []review, r *drive.Result, c int) describedCluster {
	want := describedCluster{Cluster: r.Clusters[c], Radius: r.Radii[c], TextShares: []result.Share{}}
	var (
		members     []int
		sum, priced float64
	)
	languages := map[string]int{}
	for i, row := range rows {
		if r.Labels[i] != want.Cluster {
			continue
		}
		members = append(members, i)
		languages[row.language]++
		if !math.IsNaN(row.price) {
			sum, priced = sum+row.price, priced+1 // Eighths add up without rounding.
		}
	}
	want.Size, want.LanguageCounted = int64(len(members)), int64(len(members))
	if priced > 0 {
		want.Price = new(sum / priced)
	}
	slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(r.Distances[a], r.Distances[b]) })
	for _, i := range members[:3] {
		want.Texts = append(want.Texts, rows[i].text)
	}
	byCount := func(a, b string) int { return cmp.Or(cmp.Compare(languages[b], languages[a]), cmp.Compare(a, b)) }
	for _, language := range slices.SortedFunc(maps.Keys(languages), byCount) {
		share := result.Share{Value: language, Share: float64(languages[language]) / float64(len(members))}
		if len(language) > 80 {
			share.Value = strings.Repeat("é", 38) + "…"
		}
		want.Languages = append(want.Languages, share)
	}
	return want
}

func TestDescriptionsAreTrueAndTheSameOnAnyWorkers(t *testing.T) {
	t.Parallel()
	rows := reviews(16_000)
	flags := []string{"-k", "4", "--columns", "x,y", "--describe", "text,language,product,price"}
	input := writeReviews(t, rows, 1)
	fitted := drive.Fit(t, append(flags, input, "--threads", "1")...)
	clusters, _ := readClusters(t, fitted.Folder)
	require.Len(t, clusters, 4)
	for c, got := range clusters {
		// There are too many products to count, so their shares come from a sample.
		assert.EqualValues(t, 2048, got.ProductCounted)
		require.Len(t, got.Products, 1)
		assert.Contains(t, got.Products[0].Value, "bestseller")
		assert.InDelta(t, 1.0/3, got.Products[0].Share, 0.035)
		got.Products, got.ProductCounted = nil, 0
		assert.Equal(t, describeAgain(rows, fitted, c), got)
	}
	part, err := os.ReadFile(filepath.Join(fitted.Folder, result.PartName(0, result.Parquet)))
	require.NoError(t, err)
	assert.NotContains(t, string(part), "language", "a described column is not copied")

	page := readReport(t, fitted.Folder)
	assert.NotContains(t, page, "<script")
	for _, text := range []string{"&lt;script&gt;alert(", "<q><bdi>" + clusters[0].Texts[0] + "<", "bestseller 2</bdi><b>≈3", "<em>missing</em>"} {
		assert.Contains(t, page, text)
	}

	// So many files make several shards.
	scattered, nats := writeReviews(t, rows, 200), rig.NATS(t)
	for range 2 {
		rig.Start(t, nil, rig.Binary(t), "worker", "--nats", nats.URL, "--allow", filepath.Dir(scattered), "--threads", "2")
	}
	predicted := into(t, t.TempDir(), "predict", fitted.Folder, scattered, "--nats", nats.URL, "--workers", "2", "--keep", "price")
	require.FileExists(t, filepath.Join(predicted.Folder, result.PartName(2, result.Parquet)))
	assert.True(t, bytes.Equal(clustersFile(t, fitted.Folder), clustersFile(t, predicted.Folder)))

	sorted := t.TempDir()
	drive.Run(t, 0, nil, "predict", fitted.Folder, input, "--by-cluster", "--format", "csv", "-o", sorted)
	assert.True(t, bytes.Equal(clustersFile(t, fitted.Folder), clustersFile(t, sorted)))
}

func TestSkippedRowsAreLeftOutOfDescriptions(t *testing.T) {
	t.Parallel()
	text := "x,y,language\n"
	for row := range 300 {
		text += []string{"0,1,en\n", ",1,none\n", "9,1,fr\n"}[row%3]
	}
	input := filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, os.WriteFile(input, []byte(text), 0o600))
	clusters, _ := readClusters(t, drive.Fit(t, input, "-k", "2", "--missing", "skip", "--describe", "language").Folder)
	assert.ElementsMatch(t, [][]result.Share{{{Value: "en", Share: 1}}, {{Value: "fr", Share: 1}}}, [][]result.Share{clusters[0].Languages, clusters[1].Languages})
}

func TestWhichColumnsAreDescribed(t *testing.T) {
	t.Parallel()
	rows := reviews(400)
	input := writeReviews(t, rows, 1)
	columnsOf := func(folder string) string {
		_, columns := readClusters(t, folder)
		return strings.Join(columns[3:], " ")
	}
	wider := drive.Fit(t, input, "-k", "12", "--columns", "x,y", "--keep", "price,language")
	assert.Equal(t, "price_mean language_typical language_shares language_counted id_typical", columnsOf(wider.Folder))

	// This fit has gaps in its ids, and copies no column.
	bare := writeRows(t, []string{"x", "y"}, [][]float64{{0, 0}, {2, 0}, {120, 8}, {126, 8}})
	fitted := drive.Fit(t, bare, "-k", "2", "--describe", "*", "--previous", wider.Folder, "--max-drift", "off")
	require.NotEqual(t, []int32{0, 1}, fitted.Clusters)
	assert.Equal(t, "x_mean y_mean", columnsOf(fitted.Folder))
	assert.Regexp(t, `(?s)mean <b>1.00<.*mean <b>123<|mean <b>123<.*mean <b>1.00<`, readReport(t, fitted.Folder))

	// Predict does without the fit's columns that its input lacks, but not without those that it is given.
	predicted := into(t, t.TempDir(), "predict", wider.Folder, bare)
	assert.Empty(t, columnsOf(predicted.Folder))
	assert.NotContains(t, readReport(t, predicted.Folder), `id="about"`)
	refusal := drive.Run(t, 64, nil, "predict", wider.Folder, input, "--describe", "prise", "-o", t.TempDir()).Stderr()
	assert.Contains(t, refusal, `--describe`)
	assert.Contains(t, refusal, `"price"`)
}

func TestTooManyDescribedColumnsAreRefused(t *testing.T) {
	t.Parallel()
	input := blobs(newRandom(0), 2, 1025, 2).write(t)
	refusal := drive.Run(t, 64, nil, "fit", input, "-k", "2", "--describe", "*", "-o", t.TempDir()).Stderr()
	assert.Contains(t, refusal, "--describe names 1025 columns, and with 2 clusters the limit is 1024")
}
