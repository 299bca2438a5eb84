package outdir

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// DefaultLease is how long a claim must stand still before another coordinator may take it over.
const DefaultLease = 15 * time.Second

const (
	renewalsPerLease = 5
	pollsPerLease    = 60
)

// ErrFinished is Claim's answer when OUT holds this job's whole result.
var ErrFinished = errors.New("the job is already finished")

// errTaken means that another coordinator has the claim, or has just changed it.
var errTaken = errors.New("the claim is taken")

// Options describe the job that claims OUT.
type Options struct {
	Fingerprint string
	// EarlierFingerprints are those that earlier versions gave the same job. A result that has one is the job's own.
	EarlierFingerprints []string
	// Overwrite lets the job replace another's result or unfinished work. It still waits for a live owner.
	Overwrite bool
	Lease     time.Duration
	// Previous is what --previous resolves to now. See Dir.Previous.
	Previous string
	// Pin may be nil. ReadPin gives it to the job's later runs.
	Pin *Pin
	Log hclog.Logger
	// Warnings, if set, gives those of model.json. It is called last, since publishing may cause some.
	Warnings func() []string
}

// Claim makes this process the only one that writes to out, waiting while another coordinator lives there.
// The caller must Release the Dir.
func Claim(ctx context.Context, st store.Store, out string, opts Options) (*Dir, error) {
	f, err := newFolder(st, out)
	if err != nil {
		return nil, err
	}
	opts.Lease = min(cmp.Or(opts.Lease, DefaultLease), maxLease)
	if opts.Log == nil {
		opts.Log = hclog.NewNullLogger()
	}
	c := claimant{folder: f, Options: opts}
	for first := true; ; first = false {
		d, err := c.tryClaim(ctx)
		if !errors.Is(err, errTaken) {
			return d, err
		}
		if first {
			opts.Log.Info("waiting until the coordinator that claimed the output folder ends or falls silent",
				"out", f.out, "owner", c.seen.Owner, "lease", max(opts.Lease, c.seen.Lease).String())
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(min(opts.Lease, DefaultLease) / pollsPerLease):
		}
	}
}

// storedClaim is a record as it was read. The ETag is empty if there was no claim.
type storedClaim struct {
	record
	etag   string
	damage error
}

// readClaim takes an absent or damaged claim for a closed one.
func (f folder) readClaim(ctx context.Context) (storedClaim, error) {
	v := storedClaim{State: closed}
	data, object, err := f.st.Get(ctx, f.at(workFolder, claimName))
	if errors.Is(err, store.ErrNotFound) {
		return v, nil
	} else if err != nil {
		return v, err
	}
	r, damage := decodeRecord(data)
	if damage == nil {
		v.record = r
	}
	v.etag, v.damage = object.ETag, damage
	return v, nil
}

// claimant watches the claim. It times the lease on its own clock, so clocks need not agree.
type claimant struct {
	folder
	Options
	seen  storedClaim
	since time.Time
	// damage says why this job's result in OUT is not whole, if there is one.
	damage error
}

func (c *claimant) tryClaim(ctx context.Context) (*Dir, error) {
	old, err := c.readClaim(ctx)
	if err != nil {
		return nil, err
	}
	if old.etag != c.seen.etag {
		c.seen, c.since = old, time.Now()
	}
	model, err := c.readModel(ctx, old.record)
	if err != nil {
		return nil, err
	}
	if err := c.checkAllowed(ctx, old.record, model); err != nil {
		return nil, err
	}
	if old.State == running && time.Since(c.since) < max(c.Lease, old.Lease) && !c.isDead(ctx, old.Epoch) {
		return nil, errTaken
	}
	ours := union(old.Files, namesIn(model))
	if _, err := c.ownFiles(ctx, ours, nil); err != nil {
		// What looks foreign may be the work of a coordinator that came since the claim was read.
		now, readErr := c.readClaim(ctx)
		if readErr == nil && now.etag != old.etag {
			return nil, errTaken
		}
		return nil, err
	}
	if old.damage != nil {
		c.Log.Warn("replacing a damaged claim", "out", c.out, "error", old.damage)
	}
	d, err := c.takeClaim(ctx, old, ours)
	if err == nil && c.damage != nil {
		c.Log.Warn("computing the result again", "out", c.out, "reason", c.damage)
	}
	return d, err
}

// checkAllowed decides whether the job has anything to do in OUT, and any right to.
func (c *claimant) checkAllowed(ctx context.Context, old record, model *result.Model) error {
	isOwn := model != nil && (model.Fingerprint == c.Fingerprint || slices.Contains(c.EarlierFingerprints, model.Fingerprint))
	if isOwn {
		err := c.verify(ctx, model, old, c.Overwrite)
		if err == nil {
			return ErrFinished
		}
		if !errors.Is(err, errDamaged) {
			return err
		}
		c.damage = err
	}
	// Only the claim can tell whose a damaged model.json is.
	if model != nil && model.Fingerprint == "" && old.Fingerprint == c.Fingerprint && old.ModelChecksum != "" {
		c.damage = damaged(result.ModelName)
		return nil
	}
	const advice = "with other input or settings: pass --overwrite to replace it, or choose another -o"
	switch {
	case c.Overwrite:
		return nil
	case model != nil && !isOwn:
		return fault.Usage.Errorf("%s holds the result of a job %s", c.out, advice)
	case old.State != closed && old.Fingerprint != c.Fingerprint:
		return fault.Usage.Errorf("%s is in use by a running or unfinished job %s", c.out, advice)
	default:
		return nil
	}
}

// isDead reports whether an epoch's owner is known to have ended. Without locks, only the lease can tell.
func (c *claimant) isDead(ctx context.Context, epoch uint64) bool {
	unlock, err := c.st.Lock(ctx, c.inEpoch(epoch, lockName))
	if err == nil {
		unlock()
	}
	return err == nil
}

func (c *claimant) takeClaim(ctx context.Context, old storedClaim, ours []string) (*Dir, error) {
	host, _ := os.Hostname() // It is only a hint for people.
	mine := record{
		State: running, Fingerprint: c.Fingerprint, Pin: c.Pin, Previous: c.Previous, Lease: c.Lease, Files: ours,
		ModelChecksum: old.ModelChecksum,
		Owner:         fmt.Sprintf("%s/%d/%.8s", host, os.Getpid(), rand.Text()),
		// The clock keeps an epoch from being used again after a claim was deleted.
		Epoch: max(old.Epoch+1, uint64(time.Now().UnixMilli())),
	}
	sameJob := old.Fingerprint == c.Fingerprint
	if sameJob {
		mine.Previous = old.Previous
	}
	d := &Dir{folder: c.folder, log: c.Log, warnings: c.Warnings, initial: mine, claim: storedClaim{record: mine, etag: old.etag}}
	if err := d.acquire(ctx); errors.Is(err, store.ErrConflict) {
		return nil, errTaken
	} else if err != nil {
		return nil, err
	}
	// This stops earlier owners from publishing, since they do that by moving staged files, and now have none.
	err := d.deleteWorkFiles(ctx, mine.Epoch-1, func(file workFile) bool {
		keep := sameJob && file.isCheckpoint()
		d.resumed = d.resumed || keep
		return keep
	})
	if err != nil {
		d.Release(nil)
		return nil, err
	}
	d.probing.Go(func() { d.probe(d.background) })
	return d, nil
}
