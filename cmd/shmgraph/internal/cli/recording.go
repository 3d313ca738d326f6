package cli

import "github.com/spf13/cobra"

func (a *app) recordingCommands() []*cobra.Command { return nil }
