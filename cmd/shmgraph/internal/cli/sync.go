package cli

import "github.com/spf13/cobra"

func (a *app) hostCommands() []*cobra.Command { return nil }
