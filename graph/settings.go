package graph

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/shm"
)

// Strategy is the rule by which concurrent writes are merged. The zero value takes the graph's own.
type Strategy uint8

const (
	// LWW keeps the last write to each attribute, by CLOCK_MONOTONIC and agent id. It is for one host.
	LWW Strategy = 1
	// MVRegister is LWW among the agents of one host. Between hosts it orders writes by causality alone,
	// and keeps and reports the concurrent ones.
	MVRegister Strategy = 2
)

func (s Strategy) String() string {
	switch s {
	case 0:
		return "default"
	case LWW:
		return "lww"
	case MVRegister:
		return "mv"
	default:
		return "strategy " + strconv.Itoa(int(s))
	}
}

// ParseStrategy returns the strategy that String names so, in either case.
func ParseStrategy(name string) (Strategy, error) {
	for _, s := range [...]Strategy{LWW, MVRegister} {
		if strings.EqualFold(name, s.String()) {
			return s, nil
		}
	}
	return 0, fmt.Errorf("%w: strategy %s is neither lww nor mv", ErrInvalid, quote(name))
}

// GraphSettings say which graph to open, and as whom. The zero value works.
type GraphSettings struct {
	// Name tells the graphs of a host apart. The default is $SHMGRAPH_NAME, or else "default".
	Name string
	// Dir is where the segment file lives. The default is $SHMGRAPH_DIR, or else /dev/shm.
	Dir string
	// AgentName is what others see in Agents. The default is the program's name.
	AgentName string
	// AgentID is from 1 to 4095, or 0 to have a free one picked.
	AgentID uint32
	// Strategy must be the graph's, if it is given. The default for a new graph is $SHMGRAPH_STRATEGY, or else LWW.
	Strategy Strategy
	// Host is the name by which other hosts know this one. It must be the graph's, if it is given.
	// The default for a new graph is $SHMGRAPH_HOST, or else the hostname.
	Host string
	// Group is a Unix group, by name or number, with which a new graph is shared. It is also needed to open
	// a graph that another user of that group has made. By default a graph is private to its user.
	Group string
	// MustExist makes Open fail with ErrNoGraph where it would create the graph.
	MustExist bool

	// MaxSize caps a new graph's memory, from 8 MiB to 16 GiB. The default is 4 GiB. Memory is taken as needed.
	MaxSize int64
	// Transient makes a new graph count as absent once no agent is attached. It has no effect on one that exists.
	Transient bool
	// Populate fills a new graph before any other agent can open it. If it fails, no graph is made. It is not called
	// for a graph that exists, and its work is discarded if another agent creates the graph meanwhile: Open has
	// kept it only if it returns the Graph that Populate was given.
	Populate func(*Graph) error
}

const (
	defaultMaxSize     = 4 << 30
	fileSuffix         = ".shmgraph"
	maxGraphNameLength = 200 // leaves room for suffixes within a file name's 255 bytes
)

func defaultDir(dir string) string { return cmp.Or(dir, os.Getenv("SHMGRAPH_DIR"), "/dev/shm") }

func (s GraphSettings) name() string { return cmp.Or(s.Name, os.Getenv("SHMGRAPH_NAME"), "default") }

func (s GraphSettings) host() string {
	if host := cmp.Or(s.Host, os.Getenv("SHMGRAPH_HOST")); host != "" {
		return host
	}
	host, _ := os.Hostname() // without one, the host can own no attribute
	return host
}

func (s GraphSettings) strategy() (Strategy, error) {
	if name := os.Getenv("SHMGRAPH_STRATEGY"); s.Strategy == 0 && name != "" {
		strategy, err := ParseStrategy(name)
		if err != nil {
			err = fmt.Errorf("SHMGRAPH_STRATEGY: %w", err)
		}
		return strategy, err
	}
	return cmp.Or(s.Strategy, LWW), nil
}

func (s GraphSettings) options() (shm.Options, error) {
	o := shm.Options{
		AgentName: s.AgentName, AgentID: s.AgentID, MustExist: s.MustExist, BlobsOf: blobsOf,
		MaxSize: cmp.Or(s.MaxSize, defaultMaxSize), Transient: s.Transient,
		Format: func(seg *shm.Segment) ([shm.Roots]shm.Ref, error) { return formatRoots(seg, s.host()) },
	}
	name := s.name()
	switch {
	case len(name) > maxGraphNameLength || name[0] == '.' || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, func(r rune) bool { return r == '/' || unicode.IsControl(r) }):
		return o, fmt.Errorf("%w: graph name %s: use at most %d bytes of text with no slash, control character or leading dot",
			ErrInvalid, quote(name), maxGraphNameLength)
	case len(s.AgentName) > shm.MaxAgentName || strings.Contains(s.AgentName, "\x00"):
		return o, fmt.Errorf("%w: agent name %s: use at most %d bytes, with no NUL", ErrInvalid, quote(s.AgentName), shm.MaxAgentName)
	case s.AgentID > shm.MaxAgentID:
		return o, fmt.Errorf("%w: agent id %d is above %d", ErrInvalid, s.AgentID, shm.MaxAgentID)
	case o.MaxSize < shm.MinSize || o.MaxSize > shm.MaxSize:
		return o, fmt.Errorf("%w: MaxSize is %d bytes, and must be from 8 MiB to 16 GiB", ErrInvalid, s.MaxSize)
	case len(s.host()) > changeset.MaxHostName:
		return o, fmt.Errorf("%w: host name %s is longer than %d bytes", ErrInvalid, quote(s.host()), changeset.MaxHostName)
	case s.Strategy > MVRegister:
		return o, fmt.Errorf("%w: unknown %v", ErrInvalid, s.Strategy)
	}
	if o.AgentName == "" && len(os.Args) != 0 {
		o.AgentName = filepath.Base(os.Args[0])
	}
	strategy, err := s.strategy()
	if o.Strategy = uint16(strategy); err != nil {
		return o, err
	}
	if o.Group, err = groupID(s.Group); err != nil {
		return o, err
	}
	// Absolute, because agents keep checking the name, wherever they have moved to.
	o.Path, err = filepath.Abs(filepath.Join(defaultDir(s.Dir), name+fileSuffix))
	return o, err
}

func groupID(group string) (int, error) {
	if group == "" {
		return shm.NoGroup, nil
	}
	if id, err := strconv.ParseUint(group, 10, 31); err == nil {
		return int(id), nil
	}
	found, err := user.LookupGroup(group)
	if err != nil {
		return 0, fmt.Errorf("%w: group %s is not known", ErrInvalid, quote(group))
	}
	return strconv.Atoi(found.Gid)
}

// Info describes a graph without attaching to it.
type Info struct {
	Name, Path string
	Bytes      int64
	Agents     int
	Transient  bool
	Err        error // why the file cannot be read, if so
}

// List returns the graphs in a directory, by name. The empty string stands for the default directory.
// It frees the memory of any transient graph whose agents have all been killed.
func List(dir string) ([]Info, error) {
	dir = defaultDir(dir)
	entries, err := os.ReadDir(dir)
	var graphs []Info
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), fileSuffix)
		if !ok {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := shm.Inspect(path); !errors.Is(err, ErrNoGraph) {
			graphs = append(graphs, Info{name, path, info.Bytes, info.Agents, info.Transient, err})
		} else if g, err := Open(GraphSettings{Dir: dir, Name: name, MustExist: true}); err == nil {
			_ = g.Close()
		}
	}
	return graphs, err
}

// Destroy removes a graph, even a damaged one. Without force it refuses one that has agents, or a file of another
// format. With force, the agents get ErrUnlinked from then on.
func Destroy(settings GraphSettings, force bool) error {
	o, err := settings.options()
	if err != nil {
		return err
	}
	return shm.Destroy(o.Path, o.Group, force)
}

// BootID names the present boot of the host. Stamps of different boots cannot be compared.
func BootID() (string, error) { return shm.BootID() }
