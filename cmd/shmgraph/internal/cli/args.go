package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shmgraph/shmgraph/cmd/shmgraph/internal/text"
	"github.com/shmgraph/shmgraph/graph"
)

// No flag begins like this, so such an argument is a value: -1, -.5, -1,2,3, -Inf.
var negativeNumber = regexp.MustCompile(`^-(\.?\d|(?i:inf(inity)?)\b)`)

// protectNegativeNumbers moves the operands behind a "--" if one of them would be taken for a flag.
func protectNegativeNumbers(root *cobra.Command, args []string) []string {
	if !slices.ContainsFunc(args, negativeNumber.MatchString) {
		return args
	}
	cmd, rest, err := root.Find(args)
	if err != nil {
		return args
	}
	var flags, operands []string
	for i := 0; i < len(rest); i++ {
		switch arg := rest[i]; {
		case arg == "--":
			operands = append(operands, rest[i+1:]...)
			i = len(rest)
		case arg == "-" || !strings.HasPrefix(arg, "-") || negativeNumber.MatchString(arg):
			operands = append(operands, arg)
		case !takesValue(cmd, arg):
			flags = append(flags, arg)
		case i+1 == len(rest):
			return append(strings.Fields(cmd.CommandPath())[1:], arg) // cobra reports the missing value
		default:
			flags = append(flags, arg, rest[i+1])
			i++
		}
	}
	return slices.Concat(strings.Fields(cmd.CommandPath())[1:], flags, []string{"--"}, operands)
}

// takesValue reports whether arg is a flag whose value is the next argument.
func takesValue(cmd *cobra.Command, arg string) bool {
	takes := false
	match := func(flag *pflag.Flag) {
		if arg == "--"+flag.Name || arg == "-"+flag.Shorthand {
			takes = flag.NoOptDefVal == ""
		}
	}
	cmd.LocalFlags().VisitAll(match)
	cmd.InheritedFlags().VisitAll(match)
	return takes
}

// operandsOfUse checks the operands against the command's Use line, where [X] is optional and X... repeats.
func operandsOfUse(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	required := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name[0] == '[' })
	if len(args) < len(required) {
		return fmt.Errorf("missing %s", strings.TrimSuffix(strings.Join(required[len(args):], " "), "..."))
	}
	if len(args) > len(names) && !strings.Contains(cmd.Use, "...") {
		return fmt.Errorf("unexpected argument %q", args[len(names)])
	}
	return nil
}

// sizeFlag is a number of bytes, such as 64MiB.
type sizeFlag int64

func (*sizeFlag) Type() string { return "size" }

func (s *sizeFlag) String() string {
	if *s == 0 {
		return ""
	}
	return text.Size(int64(*s))
}

func (s *sizeFlag) Set(arg string) error {
	size, err := humanize.ParseBytes(arg)
	if err != nil || size == 0 || size > math.MaxInt64 {
		return errors.New("want a size such as 64MiB or 2GiB")
	}
	*s = sizeFlag(size)
	return nil
}

type strategyFlag graph.Strategy

func (*strategyFlag) Type() string { return "name" }

func (s *strategyFlag) String() string {
	if *s == 0 {
		return ""
	}
	return graph.Strategy(*s).String()
}

func (s *strategyFlag) Set(arg string) error {
	strategy, err := graph.ParseStrategy(arg)
	if *s = strategyFlag(strategy); err != nil {
		return errors.New("want lww or mv")
	}
	return nil
}

// secondsFlag is a positive duration, given in seconds or with a unit.
type secondsFlag time.Duration

func (*secondsFlag) Type() string { return "seconds" }

func (s *secondsFlag) String() string {
	return strconv.FormatFloat(time.Duration(*s).Seconds(), 'f', -1, 64)
}

func (s *secondsFlag) Set(arg string) error {
	if _, err := strconv.ParseFloat(arg, 64); err == nil {
		arg += "s"
	}
	duration, err := time.ParseDuration(arg)
	if err != nil || duration <= 0 {
		return errors.New("want a positive number of seconds")
	}
	*s = secondsFlag(duration)
	return nil
}
