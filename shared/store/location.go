package store

import (
	"path/filepath"
	"strings"

	"github.com/kmeans/kmeans/shared/fault"
)

const s3Scheme = "s3://"

// IsS3 reports whether location is in S3 rather than a local path.
func IsS3(location string) bool { return strings.HasPrefix(location, s3Scheme) }

// Join returns the location of names below folder. S3 keys are not cleaned, since "." and ".." mean nothing there.
func Join(folder string, names ...string) string {
	if !IsS3(folder) {
		return filepath.Join(append([]string{folder}, names...)...)
	}
	for _, name := range names {
		if name != "" {
			folder = strings.TrimSuffix(folder, "/") + "/" + name
		}
	}
	return folder
}

// Absolute returns location in a form that does not depend on the working directory and has no final slash.
// It leaves symbolic links as they are.
func Absolute(location string) (string, error) {
	if IsS3(location) {
		bucket, _ := splitS3(location)
		if bucket == "" {
			return "", fault.Usage.Errorf("%s names no bucket: write s3://bucket/prefix", location)
		}
		if strings.ContainsAny(bucket, ":@") {
			return "", fault.Usage.Errorf("an s3:// location takes no credentials, host or port: set the AWS_* variables")
		}
		return strings.TrimSuffix(location, "/"), nil
	}
	if location == "" {
		return "", fault.Usage.Errorf("a path is empty")
	}
	scheme, _, ok := strings.Cut(location, "://")
	if ok && !strings.Contains(scheme, "/") {
		return "", fault.Usage.Errorf("%s:// is not supported: give a local path or s3://bucket/prefix", scheme)
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return "", localError(location, err)
	}
	return path, nil
}

// Resolve follows the symbolic links in as much of an absolute location as exists,
// so that two names for one file compare equal.
func Resolve(location string) string {
	if IsS3(location) {
		return location
	}
	resolved, err := filepath.EvalSymlinks(location)
	if err == nil {
		return resolved
	}
	parent := filepath.Dir(location)
	if parent == location {
		return location
	}
	return filepath.Join(Resolve(parent), filepath.Base(location))
}

// Within reports whether location is folder or lies below it. It compares names, which must be absolute.
func Within(folder, location string) bool {
	return strings.HasPrefix(location+"/", strings.TrimSuffix(folder, "/")+"/")
}

// Below returns the name of location relative to a folder that holds it.
func Below(folder, location string) string {
	return strings.TrimPrefix(location, strings.TrimSuffix(folder, "/")+"/")
}

func splitS3(location string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(location, s3Scheme), "/")
	return bucket, key
}
