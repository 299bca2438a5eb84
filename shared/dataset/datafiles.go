package dataset

import (
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// folderSigns are the entries by which a folder shows that it holds a kmeans result or a table with a log.
var folderSigns = append([]string{"_kmeans", "model.json"}, logFolders...)

// filterDataFiles adds the matches that are data.
func (e *expansion) filterDataFiles(ctx context.Context, l *listing, matches []string) error {
	if root := aboveData(l.base); root != l.base {
		if err := e.checkTable(ctx, root); err != nil {
			return err
		}
	}
	tables, results, err := e.survey(ctx, l)
	if err != nil {
		return err
	}
	for _, name := range matches {
		object := l.objects[name]
		if object.Size == 0 || l.hides(name) {
			continue
		}
		inResult := false
		for _, folder := range foldersAbove(name) {
			if kind := tables[folder]; kind != "" {
				return refuseTable(l.show(folder), kind)
			}
			if inner := name[len(folder):]; results[folder] && isResultName(inner) &&
				(!l.asksFor(inner) || e.isOutput(e.real(object.Location))) {
				inResult, e.result = true, l.show(folder)
			}
		}
		switch {
		case inResult:
		case isDocument(name), l.isHuggingFaceCache(name):
			e.documents = append(e.documents, l.show(name))
		default:
			if err := e.add(object, l.show(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// foldersAbove gives "", "a/" and "a/b/" for "a/b/c".
func foldersAbove(name string) []string {
	folders := []string{""}
	for i := range len(name) {
		if name[i] == '/' {
			folders = append(folders, name[:i+1])
		}
	}
	return folders
}

// survey finds the listing's tables, with their kinds, and its results. Both are keyed as by foldersAbove.
func (e *expansion) survey(ctx context.Context, l *listing) (map[string]TableFormat, map[string]bool, error) {
	tables, results := map[string]TableFormat{}, map[string]bool{}
	for name, object := range l.objects {
		if kind, folder := tableLog(name); kind != "" {
			tables[folder] = kind
		}
		if at := strings.Index("/"+name, "/_kmeans/"); at >= 0 {
			results[name[:at]] = true
		}
		if folder, base := path.Split(name); base == "model.json" {
			text, _, err := e.st.Get(ctx, object.Location)
			if err != nil {
				return nil, nil, err
			}
			var model struct {
				Version int `json:"format_version"`
				K       int `json:"k"`
			}
			if json.Unmarshal(text, &model) == nil && model.Version > 0 && model.K > 0 {
				results[folder] = true
			}
		}
	}
	return tables, results, nil
}

// hides reports whether a name has a hidden part that the argument did not spell out.
// As in Spark, a partition such as _day=1 is not hidden.
func (l *listing) hides(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		hidden := strings.HasPrefix(part, ".") || strings.HasPrefix(part, "_") && !strings.Contains(part, "=")
		if isMarker(part) || hidden && !l.spells(part, part[:1]) {
			return true
		}
	}
	return false
}

// asksFor reports whether the glob names this file of a result, as runs/*/assignments does.
func (l *listing) asksFor(name string) bool {
	part, _, _ := strings.Cut(name, "/")
	return l.spells(part, strings.TrimSuffix(part, path.Ext(part)))
}

// spells reports whether some part of the glob matches this part of a name, and begins with prefix.
func (l *listing) spells(part, prefix string) bool {
	return slices.ContainsFunc(strings.Split(l.pattern, "/"), func(pattern string) bool {
		return strings.HasPrefix(pattern, prefix) && doublestar.MatchUnvalidated(pattern, part)
	})
}

var (
	markerName = regexp.MustCompile(`^_(SUCCESS|metadata|common_metadata|temporary|kmeans|(started|committed)_\d+)$`)
	resultName = regexp.MustCompile(`^(model\.json|report\.html|clusters\.parquet|_kmeans/.*|` +
		`(centroids|assignments/(cluster=\w+/)?part-x?\d+(_\d+)?)\.(parquet|csv))$`)
)

// isMarker reports whether a file or folder is a writer's bookkeeping, which is never data.
func isMarker(base string) bool {
	return markerName.MatchString(base) || strings.HasSuffix(base, ".crc")
}

// isResultName reports whether kmeans writes a file of this name into a result's folder.
func isResultName(name string) bool { return resultName.MatchString(name) }

// isDocument reports whether a file is of a kind that lies beside data and holds none.
func isDocument(name string) bool {
	base := strings.ToLower(path.Base(name))
	switch path.Ext(base) {
	case ".md", ".rst", ".html", ".pdf", ".docx", ".png", ".jpg", ".jpeg", ".svg", ".yaml", ".yml", ".toml", ".ini",
		".py", ".ipynb", ".r", ".sql", ".sh", ".log", ".md5", ".sha256", ".metadata":
		return true
	}
	return documentName.MatchString(base)
}

// documentName matches the notes that people leave in a folder, and the JSON in which tools describe a data set.
var documentName = regexp.MustCompile(`^((readme|licen[cs]e|notice|makefile|manifest|thumbs\.db)(\.txt)?|` +
	`(dataset_infos?|dataset_dict|state|(dataset-)?metadata|schema|manifest|config|datapackage|croissant)\.json)$`)

// isHuggingFaceCache reports whether a file is one in which Hugging Face's datasets library has cached a
// transformation of the data set in the same folder.
func (l *listing) isHuggingFaceCache(name string) bool {
	folder, base := path.Split(name)
	_, isDataset := l.objects[folder+"dataset_info.json"]
	return isDataset && l.pattern == "" && strings.HasPrefix(base, "cache-") && strings.HasSuffix(base, ".arrow")
}
