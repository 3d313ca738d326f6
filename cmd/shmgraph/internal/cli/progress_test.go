package cli

import (
	"bufio"
	"os"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLongWorkShowsProgressOnATerminal(t *testing.T) {
	screen, terminal, err := pty.Open()
	require.NoError(t, err)
	stderr := os.Stderr
	os.Stderr = terminal
	defer func() {
		os.Stderr = stderr
		assert.NoError(t, terminal.Close())
		assert.NoError(t, screen.Close())
	}()

	var shown string
	err = withProgress("Loading", 1000, func(p *progress) (err error) {
		p.done.Store(250)
		shown, err = bufio.NewReader(screen).ReadString('%')
		return err
	})
	require.NoError(t, err)
	assert.Regexp(t, `Loading +25%$`, shown)
}
