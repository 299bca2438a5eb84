package result

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// Place orders the results of a series. Of two with the same AsOf, the one whose folder first held a result comes
// first, so that running one again does not move it.
type Place struct {
	AsOf, FirstFinished time.Time
}

func (p Place) compare(other Place) int {
	return cmp.Or(p.AsOf.Compare(other.AsOf), p.FirstFinished.Compare(other.FirstFinished))
}

// ParseAsOf reads the value of --as-of. A time without a zone is in UTC.
func ParseAsOf(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", time.RFC3339} {
		parsed, err := time.Parse(layout, strings.Replace(text, " ", "T", 1))
		if err == nil && parsed.Year() > 1 && parsed.UTC().Year() <= 9999 {
			return parsed.UTC(), nil
		}
	}
	return time.Time{}, fault.Usage.Errorf("--as-of must be a date or a time, such as 2027-01-05 or 2027-01-05T03:00:00Z, not %q", text)
}

var (
	// A date without separators is taken only in these two decades, since it could also be a job's number.
	timeInName = regexp.MustCompile(`(?:^|\D)(\d{4}-\d\d-\d\d|\d{4}/\d\d/\d\d|20[23]\d{5})` +
		`(?:T(\d\d(?:(?::\d\d){1,2}|(?:-\d\d){1,2}|(?:\d\d){1,2})?)(?:\.\d+)?([+-]\d\d:\d\d)?)?(?:\D|$)`)
	datedFolders = regexp.MustCompile(`/\d{4}/\d\d/\d\d$`)
	separators   = strings.NewReplacer("-", "", "/", "", ":", "")
)

// TimeInName returns the ISO date in a result's name, with the time of day if one follows it, or the zero time.
// The name is the part of folder below series if it lies there, and otherwise its last part.
func TimeInName(series, folder string) time.Time {
	name := cmp.Or(datedFolders.FindString(folder), path.Base(folder))
	if series != "" && series != folder && store.Within(series, folder) {
		name = store.Below(series, folder) + "/" + name
	}
	matches := timeInName.FindAllStringSubmatch(name, -1)
	if len(matches) == 0 {
		return time.Time{}
	}
	const layout = "20060102150405"
	last := matches[len(matches)-1]
	digits := separators.Replace(last[1]+last[2]) + "000000"
	parsed, err := time.Parse(layout+"Z07:00", digits[:len(layout)]+cmp.Or(last[3], "Z"))
	if err != nil {
		return time.Time{}
	}
	return parsed.UTC()
}
