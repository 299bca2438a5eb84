package csvfile

import (
	"errors"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/kmeans/kmeans/shared/fault"
)

// Options are the flags that say how a text file is read. A field that is empty leaves its choice to the reader.
type Options struct {
	// Header is "yes" or "no".
	Header string
	// Delimiter is one ASCII character. A space stands for any run of spaces and tabs.
	Delimiter string
	// Decimal is "." or ",".
	Decimal string
	// Encoding is a name from the WHATWG Encoding Standard. Empty is UTF-8. A byte-order mark overrides it.
	Encoding string
	// Missing lists more words for a missing value, in any letter case. Numbers among them are passed over: the
	// caller compares those by value, as it does for every format.
	Missing []string
}

// characterNames are the words that may be typed in place of a character.
var characterNames = map[string]string{
	"auto": "", "comma": ",", "point": ".", "dot": ".", "semicolon": ";", "pipe": "|", "space": " ", "tab": "\t", `\t`: "\t",
}

// Normalize checks the options as a user typed them, and gives each its one spelling. A default becomes empty.
func (o *Options) Normalize() error {
	return errors.Join(o.normalizeHeader(), o.normalizeDelimiter(), o.normalizeDecimal(), o.normalizeEncoding())
}

func (o *Options) normalizeHeader() error {
	switch strings.ToLower(o.Header) {
	case "", "auto":
		o.Header = ""
	case "yes", "true":
		o.Header = "yes"
	case "no", "false":
		o.Header = "no"
	default:
		return fault.Usage.Errorf("--header must be auto, yes or no, not %q", o.Header)
	}
	return nil
}

func (o *Options) normalizeDelimiter() error {
	o.Delimiter = character(o.Delimiter)
	if o.Delimiter == "" {
		return nil
	}
	c := o.Delimiter[0]
	isLetter := 'a' <= c|0x20 && c|0x20 <= 'z'
	if len(o.Delimiter) > 1 || c >= 0x80 || isLetter || isDigit(c) || strings.Contains("\"\r\n.+-", o.Delimiter) {
		return fault.Usage.Errorf("--delimiter must be tab, space, or one ASCII character that is no letter, quote "+
			"or part of a number, such as ';', not %q", o.Delimiter)
	}
	return nil
}

func (o *Options) normalizeDecimal() error {
	o.Decimal = character(o.Decimal)
	if o.Decimal != "" && o.Decimal != "." && o.Decimal != "," {
		return fault.Usage.Errorf("--decimal must be point or comma, not %q", o.Decimal)
	}
	return nil
}

func (o *Options) normalizeEncoding() error {
	if o.Encoding == "" {
		return nil
	}
	encoding, err := htmlindex.Get(o.Encoding)
	if err != nil {
		return fault.Usage.Errorf("--encoding %q is not known: use a name such as utf-8, windows-1252, latin1, utf-16le or shift_jis", o.Encoding)
	}
	o.Encoding, err = htmlindex.Name(encoding)
	if o.Encoding == "utf-8" {
		o.Encoding = ""
	}
	return err
}

func character(typed string) string {
	named, isName := characterNames[strings.ToLower(typed)]
	if isName {
		return named
	}
	return typed
}
