package cli

import (
	"bytes"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/shmgraph/shmgraph/graph"
)

func (a *app) setCommand(t target) *cobra.Command {
	var typeName string
	var raw bool
	cmd := &cobra.Command{
		Use:   "set " + t.operands + " ATTR VALUE",
		Short: "Set an attribute of " + t.noun,
		Long: "Set an attribute of " + t.noun + `. An attribute that exists keeps its type, and a
value that does not fit the type is refused. A new attribute takes --type, or
else the type that its value suggests:

` + inferenceHelp,
		Example: t.examples("set", "speed -0.4", "label 'front door'", "position 1,2,0 --type vec3",
			"image image.rgb --raw"),
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeTarget(t, attrNames(t), nil),
		RunE: func(_ *cobra.Command, args []string) error {
			name, arg := args[len(args)-2], args[len(args)-1]
			given, err := newAssignment(name, typeName, arg)
			if err == nil && raw {
				given.raw, err = readRawValue(arg)
			}
			if err != nil {
				return err
			}
			return a.onGraph(func(g *graph.Graph) error {
				object, err := t.find(g, args)
				if err != nil {
					return err
				}
				return assign(object, given)
			})
		},
	}
	cmd.Flags().StringVarP(&typeName, "type", "t", "", "`type` of a new attribute, such as float32, string or vec3")
	cmd.Flags().BoolVar(&raw, "raw", false, "VALUE is a file (- for standard input) of little-endian bytes")
	completeFlag(cmd, "type", func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return offer(typeNames(), prefix)
	})
	return cmd
}

func readRawValue(path string) ([]byte, error) {
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer closeInput(file)
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, min(info.Size(), graph.MaxValueSize)+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, graph.MaxValueSize+1))
	if data.Len() > graph.MaxValueSize {
		return nil, fmt.Errorf("%s is larger than a value can be (%d MiB)", file.Name(), graph.MaxValueSize>>20)
	}
	return data.Bytes(), err
}

// assign sets the attributes atomically. Set checks the types again, so a rival's change of type cannot slip by.
func assign(object graph.Object, given ...assignment) error {
	existing, err := object.List()
	if err != nil {
		return err
	}
	attrs, err := resolve(given, existing)
	if err != nil {
		return err
	}
	return advise(object.Set(attrs...), graph.ErrType, "To change an attribute's type, unset it first.")
}

func (a *app) unsetCommand(t target) *cobra.Command {
	return &cobra.Command{
		Use:               "unset " + t.operands + " ATTR...",
		Short:             "Remove attributes of " + t.noun,
		Long:              "Remove attributes of " + t.noun + ": all of them, or none if one is absent.",
		Example:           t.examples("unset", "speed", "speed heading"),
		Args:              operandsOfUse,
		ValidArgsFunction: a.completeTarget(t, attrNames(t)),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.onGraph(func(g *graph.Graph) error {
				object, err := t.find(g, args)
				if err != nil {
					return err
				}
				return advise(object.Remove(args[t.operandCount():]...), graph.ErrNotFound, listAttributes)
			})
		},
	}
}
