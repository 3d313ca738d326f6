package replica

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// The fixture's secret is the bytes 0 to 31.
const keyFixture = "testdata/version1.key"

func fixtureText(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(keyFixture)
	require.NoError(t, err)
	return string(text)
}

func readKeyText(t *testing.T, text string) (Key, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return ReadKey(path)
}

func TestAKeyFileOfVersion1IsReadAndWrittenAlike(t *testing.T) {
	key, err := ReadKey(keyFixture)
	require.NoError(t, err)
	assert.EqualValues(t, 31, key.secret[31])

	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, key.Save(path))
	assert.ErrorIs(t, NewKey().Save(path), fs.ErrExist)
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, fixtureText(t), string(saved))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
}

func TestAKeySurvivesEditors(t *testing.T) {
	text := fixtureText(t)
	want, err := ParseKey(text)
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, variant := range []string{"\ufeff" + text, utf16, " " + text[:40] + "\r\n" + text[40:] + "\n", strings.TrimSpace(text)} {
		key, err := readKeyText(t, variant)
		require.NoError(t, err)
		assert.Equal(t, want, key)
	}
}

func TestABadKeyNamesTheCause(t *testing.T) {
	text := fixtureText(t)
	for bad, cause := range map[string]string{
		"":                                     "does not start with",
		"secret":                               "does not start with",
		text[:15]:                              "cut short",
		text[:len(text)-3]:                     "cut short",
		strings.Replace(text, "0a", "0b", 1):   "changed",
		strings.Replace(text, "-1-", "-2-", 1): `version "2"`,
	} {
		_, err := readKeyText(t, bad)
		assert.ErrorIs(t, err, ErrKey)
		assert.ErrorContains(t, err, cause)
	}
}

func TestKeysDifferAndDoNotPrint(t *testing.T) {
	key := NewKey()
	assert.NotEqual(t, key, NewKey())
	assert.Less(t, len(fmt.Sprintf("%+v", key)), 32)
}

func FuzzParseKey(f *testing.F) {
	f.Add(fixtureText(f))
	f.Fuzz(func(t *testing.T, text string) {
		key, err := ParseKey(text)
		require.Equal(t, err != nil, key.secret == nil)
	})
}
