package replica

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shmgraph/shmgraph/replica/internal/bus"
)

// A key file is one line: the magic, the version, a dash, and in hexadecimal the secret and a checksum of it.
const (
	keyMagic      = "shmgraph-key-"
	keyVersion    = "1"
	checksumBytes = 4
	maxKeyFile    = 4096
)

// ErrKey is returned for a key that is missing or malformed.
var ErrKey = errors.New("not a valid key")

// Key is the secret that the hosts of one graph share. Whoever has it can read and change the graph.
type Key struct {
	secret *bus.Secret // a pointer, so that printing a Key does not show it
}

// NewKey returns a random key.
func NewKey() Key {
	secret := new(bus.Secret)
	_, _ = rand.Read(secret[:]) // never fails
	return Key{secret}
}

// Save writes the key to a new file that only its owner can read. It never replaces a file.
func (k Key) Save(path string) error {
	if k.secret == nil {
		return errNoKey
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s%s-%x%x\n", keyMagic, keyVersion, k.secret[:], checksum(k.secret))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// ReadKey reads a file that Save wrote.
func ReadKey(path string) (Key, error) {
	file, err := os.Open(path)
	if err != nil {
		return Key{}, err
	}
	defer file.Close()
	// An editor may have added a byte order mark, or saved the file as UTF-16.
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxKeyFile), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return Key{}, err
	}
	key, err := ParseKey(string(text))
	if err != nil {
		return Key{}, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// ParseKey reads the text of a key file. White space does not count.
func ParseKey(text string) (Key, error) {
	rest, isKey := strings.CutPrefix(strings.Join(strings.Fields(text), ""), keyMagic)
	if !isKey {
		return Key{}, fmt.Errorf("%w: it does not start with %q", ErrKey, keyMagic)
	}
	version, digits, found := strings.Cut(rest, "-")
	if found && version != keyVersion {
		return Key{}, fmt.Errorf("%w: it has version %.8q, and this program reads version %s", ErrKey, version, keyVersion)
	}
	secret := new(bus.Secret)
	raw, err := hex.DecodeString(digits)
	if err != nil || !bytes.Equal(raw[copy(secret[:], raw):], checksum(secret)) {
		return Key{}, fmt.Errorf("%w: it was cut short or changed", ErrKey)
	}
	return Key{secret}, nil
}

var errNoKey = fmt.Errorf("%w: it is the zero value; use NewKey or ReadKey", ErrKey)

func checksum(secret *bus.Secret) []byte {
	sum := sha256.Sum256(secret[:])
	return sum[:checksumBytes]
}
