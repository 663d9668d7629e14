package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"remit/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted agent get fooled, with and without Remit",
		Long: "Watch a scripted agent get fooled, with and without Remit. It needs no network and no key,\n" +
			"and works in a temporary home, which it removes. Your own home is not touched.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			if err = demo.Show(cmd.Context(), a.out, program, demo.Runs); err != nil && cmd.Context().Err() != nil {
				return errors.New("the demo was interrupted")
			}
			return err
		},
	}
}
