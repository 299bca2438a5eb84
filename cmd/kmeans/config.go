package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"
)

// applyDefaults sets each flag that the command line left alone from its variable, or else from the config file.
func applyDefaults(command *cobra.Command, config *string) (err error) {
	flags := command.Flags()
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "KMEANS_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed && err == nil {
			if err = flags.Set(flag.Name, value); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
	})
	if err != nil || *config == "" {
		return err
	}
	if err := applyConfig(command, *config); err != nil {
		return fmt.Errorf("--config %s: %w", *config, err)
	}
	return nil
}

// applyConfig hands each value to its flag as it was typed, so that a file and a command line mean the same.
// One file can serve several commands, so a key that only another command knows is passed over.
func applyConfig(command *cobra.Command, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var values, more map[string]yaml.Node
	decoder := yaml.NewDecoder(file)
	if err := decoder.Decode(&values); err != nil && !errors.Is(err, io.EOF) {
		return withoutValues(err)
	}
	if _ = decoder.Decode(&more); len(more) > 0 {
		return errors.New("it has more than one YAML document")
	}
	known, seen := flagNames(command.Root()), map[string]bool{}
	for key, node := range values {
		name := strings.ReplaceAll(strings.ToLower(key), "_", "-")
		if !slices.Contains(known, name) {
			nearest := slices.MinFunc(known, func(a, b string) int {
				return cmp.Compare(levenshtein.ComputeDistance(name, a), levenshtein.ComputeDistance(name, b))
			})
			return fmt.Errorf("line %d: unknown key %q; the nearest is %q", node.Line, key, nearest)
		}
		if seen[name] {
			return fmt.Errorf("line %d: %q is given twice", node.Line, name)
		}
		seen[name] = true
		if flag := command.Flags().Lookup(name); flag != nil && !flag.Changed {
			if err := setFromNode(flag, &node); err != nil {
				return fmt.Errorf("line %d: %s: %w", node.Line, key, err)
			}
		}
	}
	return nil
}

// withoutValues drops the part of a decoding error that quotes the file, which may hold a secret.
func withoutValues(err error) error {
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok && strings.Contains(mismatch.Error(), "cannot unmarshal") {
		return errors.New("it must hold lines of the form `flag: value`")
	}
	return err
}

func setFromNode(flag *pflag.Flag, node *yaml.Node) error {
	if node.ShortTag() == "!!null" {
		return nil
	}
	flag.Changed = true
	var (
		items []string
		truth bool
		text  string
	)
	if list, ok := flag.Value.(pflag.SliceValue); ok && node.Decode(&items) == nil {
		return list.Replace(items)
	}
	if flag.Value.Type() == "bool" && node.Decode(&truth) == nil { // which also takes yes and no
		return flag.Value.Set(fmt.Sprint(truth))
	}
	if node.Decode(&text) != nil {
		return errors.New("it takes a single value")
	}
	return flag.Value.Set(text)
}

func flagNames(root *cobra.Command) (names []string) {
	add := func(flag *pflag.Flag) { names = append(names, flag.Name) }
	root.PersistentFlags().VisitAll(add)
	for _, command := range root.Commands() {
		command.Flags().VisitAll(add)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "help" || name == "config" })
}
