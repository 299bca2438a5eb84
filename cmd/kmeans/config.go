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
	var document, another yaml.Node
	decoder := yaml.NewDecoder(file)
	err = decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return explainYAML(err)
	}
	err = decoder.Decode(&another)
	if err == nil && !isNull(another.Content[0]) || err != nil && !errors.Is(err, io.EOF) {
		return errors.New("it has more than one YAML document")
	}
	// The library's own message for another kind of document would quote it, and it may hold a secret.
	root := document.Content[0]
	if root.Kind != yaml.MappingNode && !isNull(root) {
		return errors.New("it must hold lines of the form `flag: value`")
	}
	var values map[string]yaml.Node
	err = root.Decode(&values)
	if err != nil {
		return err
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

// explainYAML adds advice to an error in the file's syntax.
func explainYAML(err error) error {
	return fmt.Errorf("%w; write lines of the form `flag: value`, with an ordinary space after the colon, "+
		"and put quotes around a value that starts with punctuation", err)
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func setFromNode(flag *pflag.Flag, node *yaml.Node) error {
	if isNull(node) {
		return nil
	}
	flag.Changed = true
	var (
		items []string
		truth bool
		text  string
	)
	if list, ok := flag.Value.(pflag.SliceValue); ok && node.Decode(&items) == nil {
		if len(items) != len(node.Content) && node.Kind == yaml.SequenceNode {
			return errors.New("an item is empty or null: put quotes around it if it is meant as text")
		}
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
