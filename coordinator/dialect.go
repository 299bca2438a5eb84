package coordinator

import (
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/result"
)

// csvOptions gives the settings that say how text files are read.
func csvOptions(s *result.Settings) dataset.CSVOptions {
	return dataset.CSVOptions{Header: s.Header, Delimiter: s.Delimiter, Decimal: s.Decimal, Encoding: s.Encoding}
}

// checkDialect checks those settings, and brings them to the form that is recorded.
func checkDialect(s *result.Settings) error {
	options := csvOptions(s)
	err := options.Normalize()
	s.Header, s.Delimiter, s.Decimal, s.Encoding = options.Header, options.Delimiter, options.Decimal, options.Encoding
	return err
}
