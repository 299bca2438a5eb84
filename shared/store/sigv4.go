package store

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/kmeans/kmeans/shared/fault"
)

// SignRequest signs a request without a body for another AWS service, such as an Iceberg catalog.
// The credentials and the region are those of the AWS_* variables and files.
func SignRequest(request *http.Request, service string) error {
	cfg, err := newS3(Options{Patience: DefaultPatience}).loadConfig()
	if err != nil {
		return fault.Usage.Errorf("the AWS settings cannot be used: %w", err)
	}
	keys, err := (&credentialSource{provider: cfg.Credentials}).Retrieve(request.Context())
	if isTransient(err) {
		return fault.Unavailable.Errorf("%w", err)
	}
	if err != nil {
		return err
	}
	digest := sha256.Sum256(nil)
	emptyBody := hex.EncodeToString(digest[:])
	request.Header.Set("X-Amz-Content-Sha256", emptyBody)
	return v4.NewSigner().SignHTTP(request.Context(), keys, request, emptyBody, service, cfg.Region, time.Now())
}
