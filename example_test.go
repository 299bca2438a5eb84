package kmeans_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/kmeans/kmeans"
)

func Example() {
	ctx := context.Background()
	output, err := os.MkdirTemp("", "segments")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(output)

	model, err := kmeans.Fit(ctx, kmeans.FitOptions{
		Inputs: []string{"testdata/customers.csv"}, Output: output, K: 2, Scale: kmeans.ScaleStandard,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: %v rows around %.1f\n", model.Columns, model.Sizes, model.Centroids)

	// Another process would start here.
	model, err = kmeans.Load(ctx, output)
	if err != nil {
		log.Fatal(err)
	}
	cluster, distance, err := model.Assign([]float64{20, 900})
	fmt.Printf("cluster %d at %.2f, error %v\n", cluster, distance, err)
	cluster, distance, err = model.AssignRow(kmeans.Row{Numbers: map[string]float64{"spend": 40, "visits": 1}})
	fmt.Printf("cluster %d at %.2f, error %v\n", cluster, distance, err)
	// Output:
	// [visits spend]: [4 3] rows around [[2.5 50.0] [21.0 1000.0]]
	// cluster 1 at 0.24, error <nil>
	// cluster 0 at 0.16, error <nil>
}

func ExamplePreviewFit() {
	preview, err := kmeans.PreviewFit(context.Background(), kmeans.FitOptions{Inputs: []string{"testdata/customers.csv"}, K: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(preview.Rows, preview.Columns, preview.IDs)
	// Output: 7 [visits spend] [customer_id]
}

func ExampleKindOf() {
	_, err := kmeans.Predict(context.Background(), kmeans.PredictOptions{
		Model: "testdata/absent", Inputs: []string{"testdata/customers.csv"}, Output: "labels",
	})
	switch kmeans.KindOf(err) {
	case kmeans.UnavailableError:
		fmt.Println("try again later")
	case kmeans.UsageError, kmeans.DataError:
		fmt.Println("tell a person")
	}
	// Output: tell a person
}
