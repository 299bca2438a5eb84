package chaos_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// The input is public and refuses credentials. The output is private, bills its users, and ignores conditions.
func TestAJobAcrossTwoUnusualBuckets(t *testing.T) {
	t.Parallel()
	server := rig.Imitation(t, func(_ http.Header, r *http.Request) (int, string) {
		r.Header.Del("If-Match")
		r.Header.Del("If-None-Match")
		signed, pays := r.Header.Get("Authorization") != "", r.Header.Get("X-Amz-Request-Payer") != ""
		public := strings.HasPrefix(r.URL.Path, "/public")
		if public && !signed || !public && signed && pays {
			return 0, ""
		}
		return http.StatusForbidden, "AccessDenied"
	})
	st := server.StoreWith(store.Options{NoSignRequest: true, RequesterPays: true})
	s := &site{t: t, store: st, env: server.Env, input: upload(t, st, noise(t, 1), "s3://public/rows.parquet"), out: "s3://private/out"}
	exits(t, s.fit(usual), 64, "access denied", "--no-sign-request")

	s.flags = []string{"--no-sign-request", "--requester-pays"}
	s.withNATS()
	s.worker()
	exits(t, s.fit(usual), 0, store.NoConditionsWarning)
	s.requireResult(usual)
	exits(t, s.start("predict", s.out, s.input, "-o", "s3://private/labels"), 0)
	require.Equal(t, undisturbed(t, usual).Labels, drive.Read(t, st, "s3://private/labels").Labels)
}

func TestAResultThatAPowerCutZeroedIsWrittenAgain(t *testing.T) {
	t.Parallel()
	s := onDisk(t)
	s.finish(usual)
	for name, flag := range map[string]string{
		result.ModelName:                     "--overwrite=false",
		result.CentroidsName(result.Parquet): "--overwrite=false",
		result.PartName(1, result.Parquet):   "--overwrite",
	} {
		exits(t, s.fit(usual, flag), 0, "already finished")
		path := filepath.Join(s.out, name)
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, make([]byte, info.Size()), 0o600))
		require.NoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		exits(t, s.fit(usual, flag), 0, name+" is damaged")
		s.requireResult(usual)
	}
}
