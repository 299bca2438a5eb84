package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/wire"
)

// tableFlags are those that fit and predict share. They show the given defaults.
func tableFlags(flags *pflag.FlagSet, o *kmeans.TableOptions, defaults result.Settings) {
	flags.StringSliceVar(&o.ID, "id", nil, "key `columns` to copy into the assignments, in place of those named like ids and keys")
	flags.StringSliceVar(&o.Keep, "keep", nil, "more `columns` to copy into the assignments, or '*' for all")
	flags.StringSliceVar(&o.Describe, "describe", nil, "`columns` that say what each cluster is about, in the report and clusters.parquet "+
		"(default: the id and kept columns)")
	flags.StringVar((*string)(&o.Missing), "missing", defaults.Missing, "for null, NaN and Inf: skip the row, use the mean, or error")
	flags.StringSliceVar(&o.NA, "na", nil, "more `values` that count as missing, such as -9999")
	flags.Var(optional(&o.MaxSkipped, defaults.MaxSkipped, parseFloat), "max-skipped", "fail if more than this `share` of the rows is skipped")
	flags.StringVar((*string)(&o.Format), "format", defaults.Format, "parquet or csv, for the assignments and the centroids")
	flags.Var(optional(&o.Nearest, 0, strconv.Atoi), "nearest", "list this `number` of nearest clusters for each row, with their distances")
	flags.StringVar(&o.Header, "header", "", "whether CSV input has a header: auto, yes or no")
	flags.StringVar(&o.Delimiter, "delimiter", "", "the `character` between the cells of CSV input, or tab, space or auto")
	flags.StringVar(&o.Decimal, "decimal", "", "the decimal `mark` of CSV input: auto, point or comma")
	flags.StringVar(&o.Encoding, "encoding", "", "the `name` of CSV input's encoding where that is not utf-8, such as windows-1252")
}

// resourceFlags are those that coordinators and workers share.
func resourceFlags(flags *pflag.FlagSet, r *kmeans.Resources) {
	r.TuneRuntime = true
	flags.IntVar(&r.Threads, "threads", 0, "threads to compute on (default: the CPUs of the cgroup or the machine)")
	flags.Func("memory", "the most memory to use, a `size` such as 4GiB (default: 80% of the cgroup's or the machine's)", func(text string) error {
		bytes, err := parseSize(text)
		r.Memory = max(bytes, 1) // 0 would stand for the default.
		return err
	})
	flags.StringVar(&r.CacheDir, "cache-dir", "", "the `folder` for rows that exceed --memory (default: $TMPDIR, or /var/tmp)")
	flags.Var(optional(&r.CacheSize, 0, parseSize), "cache-size", "the most that --cache-dir may hold, a `size`; further rows are read again in every pass (default: the free space, less 1GiB)")
	flags.StringVar(&r.NATS.URL, "nats", "", "the `URL` of the NATS server where coordinators and workers meet")
	flags.StringVar(&r.NATS.Pool, "pool", wire.DefaultPool, "workers serve only the coordinators with the same pool `name`")
	flags.StringVar(&r.NATS.Token, "nats-token", "", "the NATS `token`; prefer KMEANS_NATS_TOKEN, which other users cannot see")
	flags.StringVar(&r.NATS.CredentialsFile, "nats-creds", "", "a NATS credentials `file`")
	flags.StringVar(&r.NATS.CAFile, "nats-ca", "", "the `file` of certificate authorities to trust for NATS")
	flags.StringVar(&r.NATS.CertFile, "nats-cert", "", "the client certificate `file` for NATS")
	flags.StringVar(&r.NATS.KeyFile, "nats-key", "", "the key `file` of --nats-cert")
	s3Flags(flags, &r.NoSignRequest, &r.RequesterPays)
	flags.DurationVar(&r.Patience, "patience", wire.DefaultPatience, "exit 75 once NATS, the store or the workers have been away this long")
	flags.StringVar(&r.MetricsAddr, "metrics-addr", "", "serve /metrics and /healthz on this `address`, such as 127.0.0.1:9090")
}

func s3Flags(flags *pflag.FlagSet, noSignRequest, requesterPays *bool) {
	flags.BoolVar(noSignRequest, "no-sign-request", false, "reach public S3 buckets without credentials; private ones still get them")
	flags.BoolVar(requesterPays, "requester-pays", false, "accept the charges of S3 buckets that bill their readers")
}

// refuseZeros refuses a 0 for the flags that have no use for one, since the package would take it for the default.
func refuseZeros(flags *pflag.FlagSet) error {
	for _, name := range []string{"restarts", "fuzziness", "workers", "patience", "similarity"} {
		flag := flags.Lookup(name)
		if flag != nil && (flag.Value.String() == "0" || flag.Value.String() == "0s") {
			return fault.Usage.Errorf("--%s must be more than 0", name)
		}
	}
	return nil
}

// optionalFlag sets an option that is a pointer. The option stays nil unless the flag is given.
type optionalFlag[T any] struct {
	option **T
	shown  T
	parse  func(string) (T, error)
}

// optional returns a flag whose help shows shown as its default.
func optional[T any](option **T, shown T, parse func(string) (T, error)) *optionalFlag[T] {
	return &optionalFlag[T]{option, shown, parse}
}

func (f *optionalFlag[T]) Type() string   { return fmt.Sprintf("%T", f.shown) }
func (f *optionalFlag[T]) String() string { return fmt.Sprint(f.shown) }

func (f *optionalFlag[T]) Set(text string) error {
	value, err := f.parse(text)
	*f.option = &value
	return err
}

func parseFloat(text string) (float64, error) { return strconv.ParseFloat(text, 64) }

func parseSize(text string) (int64, error) {
	bytes, err := humanize.ParseBytes(text)
	if err != nil {
		return 0, errors.New("it must be a size such as 512MiB or 4GiB")
	}
	return int64(min(bytes, 1<<62)), nil
}
