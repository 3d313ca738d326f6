// Package replacefile replaces a file at one instant.
package replacefile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
)

// Write makes path hold what write produces. The order is what survives a power cut:
// the data is synced before the rename, and the directory after it.
func Write(path string, mode fs.FileMode, write func(io.Writer) error) error {
	path, err := resolveTarget(path)
	if err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }() // opened for reading

	draftPath := filepath.Join(dir.Name(), ".shmgraph-"+rand.Text()+".tmp")
	err = writeDraft(draftPath, mode, write)
	if err == nil {
		err = os.Rename(draftPath, path)
	}
	if err != nil {
		_ = os.Remove(draftPath) // it may never have had its name
		return err
	}
	return dir.Sync()
}

// resolveTarget follows symbolic links, and keeps the rename from replacing a device or the like.
func resolveTarget(path string) (string, error) {
	if path == "" {
		return "", fmt.Errorf("%w: the path is empty", graph.ErrInvalid)
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%w: it is not a regular file", graph.ErrInvalid)
	}
	return filepath.EvalSymlinks(path)
}

// writeDraft names the file only once it is complete, so that a killed writer leaves nothing
// behind. File systems without O_TMPFILE, such as FAT and NFS, get the name from the start.
func writeDraft(path string, mode fs.FileMode, write func(io.Writer) error) (err error) {
	file, err := os.OpenFile(filepath.Dir(path), os.O_WRONLY|unix.O_TMPFILE, mode)
	isNameless := err == nil
	if !isNameless {
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
			return err
		}
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	if err := write(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil || !isNameless {
		return err
	}
	descriptor := fmt.Sprintf("/proc/self/fd/%d", file.Fd())
	return os.NewSyscallError("linkat", unix.Linkat(unix.AT_FDCWD, descriptor, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW))
}
