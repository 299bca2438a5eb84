package main

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// driftLimit is the value of --max-drift. It is 0 until the flag is given, and +Inf for off.
type driftLimit float64

func (l *driftLimit) Type() string { return "number" }

func (l *driftLimit) String() string {
	switch {
	case *l == 0:
		return ""
	case math.IsInf(float64(*l), 1):
		return "off"
	}
	return strconv.FormatFloat(float64(*l), 'g', -1, 64)
}

func (l *driftLimit) Set(text string) error {
	if strings.EqualFold(text, "off") {
		text = "+Inf"
	}
	limit, err := strconv.ParseFloat(text, 64)
	if err != nil || !(limit > 1) {
		return errors.New("it must be a number above 1, or off")
	}
	*l = driftLimit(limit)
	return nil
}

var (
	secretFlag = regexp.MustCompile(`^--[\w-]*(token|secret|password|credential)s?(=|$)`)
	// A NATS address needs no scheme before its user and password.
	urlFlag      = regexp.MustCompile(`^--(nats|catalog|catalog-token-url)(=|$)`)
	plainToShell = regexp.MustCompile(`^[\w%+,./:=@-]+$`)
)

// acceptingCommand returns a command line with --max-drift off. A value that may hold a secret is left for the user
// to fill in, since the command goes to logs.
func acceptingCommand(args []string) string {
	const hidden = "..."
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	words := []string{"kmeans"}
	for i := 0; i < end; i++ {
		flag, value, isJoined := strings.Cut(args[i], "=")
		isSecret, isURL := secretFlag.MatchString(args[i]), urlFlag.MatchString(args[i])
		if !isSecret && !isURL && flag != "--max-drift" {
			words = append(words, args[i])
			continue
		}
		if !isJoined && i+1 < end {
			i++
			value = args[i]
		}
		switch {
		case isSecret, isURL && strings.ContainsAny(value, "@?"):
			words = append(words, flag, hidden)
		case isURL:
			words = append(words, flag, value)
		}
	}
	return strings.Join(each(slices.Concat(words, []string{"--max-drift", "off"}, args[end:]), quoteForShell), " ")
}

func quoteForShell(word string) string {
	if plainToShell.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
