package shm

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// NoGroup keeps a segment private to its user.
const NoGroup = -1

// anyGroup trusts a file enough to describe it.
const anyGroup = -2

// Options say how to attach to a segment, and how to make it if there is none.
type Options struct {
	Path      string
	AgentName string
	AgentID   uint32 // 0 picks a free one
	Group     int
	MustExist bool
	// BlobsOf appends the blobs that a record refers to. It must survive garbage.
	BlobsOf func(record []uint64, into []Addr) []Addr

	// The rest matters only to a new segment.
	MaxSize   int64
	Strategy  uint16
	Transient bool
	// Format makes the first objects, before anybody else can attach.
	Format func(*Segment) ([Roots]Ref, error)
	// Populate follows Format. The segment is discarded if it fails, or if another agent's gets the name first.
	Populate func(*Segment) error
}

// errStartOver says that the name has changed hands since it was looked up.
var errStartOver = errors.New("the file keeps being replaced")

// maxOpenRounds is far above what racing agents cause: each round means that another has made or ended a segment.
const maxOpenRounds = 10_000

// Open attaches to the segment at o.Path, or makes it.
func Open(o Options) (*Segment, error) {
	s, err := open(o)
	for round := 0; errors.Is(err, errStartOver) && round < maxOpenRounds; round++ {
		s, err = open(o)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Path, err)
	}
	return s, nil
}

func open(o Options) (*Segment, error) {
	file, err := openTrusted(o.Path, o.Group, os.O_RDWR)
	if errors.Is(err, ErrNoGraph) && !o.MustExist {
		return create(o)
	}
	if err != nil {
		return nil, err
	}
	s, err := mapExisting(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if err := s.attach(o); err != nil {
		return nil, errors.Join(err, s.release())
	}
	return s.takeName()
}

// takeName ends an Open: it marks the name as having agents, and makes sure that it is still this file's.
func (s *Segment) takeName() (*Segment, error) {
	err := setLock(s.dir, unix.F_RDLCK, nameByte(s.path), 1)
	if s.checkName(); err == nil && !s.Usable() {
		err = errStartOver
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// openTrusted opens what is at path, unless somebody else could have put it there or can change it.
func openTrusted(path string, group, flag int) (*os.File, error) {
	// No O_CREAT, which fs.protected_regular would refuse; O_NONBLOCK in case a FIFO sits at the name.
	fd, err := unix.Open(path, flag|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, unix.ENOENT):
		return nil, ErrNoGraph
	case errors.Is(err, unix.ELOOP):
		return nil, fmt.Errorf("%w: it is a symbolic link", ErrRefused)
	case errors.Is(err, unix.EACCES):
		return nil, fmt.Errorf("%w: it is not open to this user: %w", ErrRefused, err)
	case errors.Is(err, unix.EISDIR):
		return nil, fmt.Errorf("%w: it is a directory", ErrRefused)
	case err != nil:
		return nil, err
	}
	var stat unix.Stat_t
	switch err = unix.Fstat(fd, &stat); {
	case err != nil:
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		err = fmt.Errorf("%w: it is not a regular file", ErrRefused)
	case int(stat.Uid) != os.Geteuid() && int(stat.Gid) != group && group != anyGroup:
		err = fmt.Errorf("%w: it belongs to user %d; to share it, name its group (%d) in the settings", ErrRefused, stat.Uid, stat.Gid)
	case stat.Mode&unix.S_IWOTH != 0:
		err = fmt.Errorf("%w: every user may write to it", ErrRefused)
	default:
		return os.NewFile(uintptr(fd), path), nil
	}
	return nil, errors.Join(err, unix.Close(fd))
}

func readHeader(file *os.File) (*header, error) {
	h := new(header)
	_, err := file.ReadAt(valueBytes(h), 0)
	if errors.Is(err, io.EOF) && h.magic == magic {
		return nil, Damaged("the file is cut short")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return h, h.validate()
}

func mapExisting(file *os.File) (*Segment, error) {
	h, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return nil, err
	}
	pages := h.pages.Load()
	if pages < uint64(geometryOf(h.pageLimit).minPages()) || pages > uint64(h.pageLimit) || pages%chunkPages != 0 {
		return nil, Damaged("the header counts %d pages", pages)
	}
	size := int64(pages * pageBytes)
	if stat.Size < size {
		return nil, Damaged("the file is cut short: it has %d of %d bytes", stat.Size, size)
	}
	// A copy made with holes would fault when its file system is full.
	if stat.Blocks*512 < size {
		if err := allocate(file, 0, size); err != nil {
			return nil, err
		}
	}
	s, err := mapSegment(file, h.pageLimit)
	if err == nil {
		s.limit.Store(pages * pageWords)
	}
	return s, err
}

// attach takes the locks and an agent id.
func (s *Segment) attach(o Options) (err error) {
	s.path, s.blobsOf = o.Path, o.BlobsOf
	boot, err := BootID()
	if err != nil {
		return err
	}
	s.bootHash = xxhash.Sum64String(boot)
	if s.lock, err = openPlain(descriptorPath(s.file), os.O_RDWR); err != nil {
		return err
	}
	if s.dir, err = openPlain(filepath.Dir(o.Path), os.O_RDONLY); err != nil {
		return err
	}
	if err := s.reviveIfMoved(); err != nil {
		return err
	}
	if err := s.join(o.AgentID, o.AgentName); !errors.Is(err, errEnded) {
		return err
	}
	if err := removeName(s.path, s.file); err != nil {
		return err
	}
	return errStartOver
}

// create builds a segment under no name and links it into place, so that none is ever half made.
func create(o Options) (*Segment, error) {
	if o.Transient && o.Group != NoGroup && isSticky(filepath.Dir(o.Path)) {
		return nil, fmt.Errorf("%w: in a sticky directory only its owner could remove a shared transient graph "+
			"that has ended; put it in a directory of the group", ErrInvalid)
	}
	if err := awaitOrphans(o.Path); err != nil {
		return nil, err
	}
	fd, err := unix.Open(filepath.Dir(o.Path), unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("making a file in %s: %w", filepath.Dir(o.Path), err)
	}
	file := os.NewFile(uintptr(fd), o.Path)
	s, err := mapSegment(file, uint32(o.MaxSize/pageBytes)/chunkPages*chunkPages)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if err = s.format(o); err == nil {
		failpoint.At("create/formatted")
		err = unix.Linkat(unix.AT_FDCWD, descriptorPath(file), unix.AT_FDCWD, o.Path, unix.AT_SYMLINK_FOLLOW)
	}
	if errors.Is(err, fs.ErrExist) {
		err = errStartOver
	}
	if err != nil {
		return nil, errors.Join(err, s.release())
	}
	failpoint.At("create/linked")
	return s.takeName()
}

func (s *Segment) format(o Options) (err error) {
	mode := fs.FileMode(0o600)
	if o.Group != NoGroup {
		if err := s.file.Chown(-1, o.Group); err != nil {
			return fmt.Errorf("sharing with group %d: %w", o.Group, err)
		}
		mode = 0o660
	}
	if err := s.file.Chmod(mode); err != nil {
		return err
	}
	pages := uint64(s.minPages())
	if err := allocate(s.file, 0, int64(pages*pageBytes)); err != nil {
		return err
	}
	failpoint.At("create/allocated")
	s.pages.Store(pages)
	s.limit.Store(pages * pageWords)
	s.health.Store(healthy)
	if err := s.attach(o); err != nil {
		return err
	}
	s.AdoptBoot()
	id := identity{
		magic: magic, version: FormatVersion, tableSize: uint32(unsafe.Sizeof(tables{})),
		pageLimit: s.maxPages, strategy: o.Strategy,
	}
	if o.Transient {
		id.transient = 1
	}
	rand.Read(id.site[:])
	if id.roots, err = o.Format(s); err != nil {
		return err
	}
	id.checksum = id.sum()
	s.identity = id
	return o.Populate(s)
}

// awaitOrphans gives the agents of a segment that has lost this name the time to notice, so that two graphs
// never both seem fine. They drop their lock on the name when they do. Paused ones are not waited for long.
func awaitOrphans(path string) error {
	dir, err := openPlain(filepath.Dir(path), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	for start := Now(); isLocked(dir, nameByte(path)) && Now()-start < int64(3*patrolPeriod); {
		time.Sleep(time.Millisecond)
		if _, err := os.Lstat(path); err == nil {
			return errStartOver
		}
	}
	return nil
}

// nameByte is the byte of the directory that the agents of a segment lock.
func nameByte(path string) int64 { return int64(xxhash.Sum64String(filepath.Base(path)) >> 2) }

func descriptorPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }

// openPlain opens a file without offering it to Go's poller, which costs several system calls.
func openPlain(path string, flag int) (*os.File, error) {
	fd, err := unix.Open(path, flag|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}
