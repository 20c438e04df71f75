package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"lurcher/internal/campaign"
	"lurcher/internal/store"
)

func init() { register(newVerifyCommand) }

func newVerifyCommand() *cobra.Command {
	var session sessionFlags
	cmd := &cobra.Command{
		Use:   "verify -i CORPUS -o DIR [flags] -- PROG [ARGS]",
		Short: "Solve the checks along the paths of any fuzzer's corpus",
		Long: "Traces each input, and looks for a variant on which a check along its path fails, an access\n" +
			"leaves its object or the program aborts. It explores no new paths, and ends by itself.\n\n" +
			"Exit status: 1 if the folder holds a finding at or above --fail-on, 2 on trouble, else 0.",
		Example: "  lurcher verify -i afl-out -o out -- ./readelf -a @@",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !store.IsCampaign(session.dir) {
				if len(session.seeds) == 0 {
					return errors.New("no inputs to verify: give a corpus with -i")
				}
				if err := needInputs(session.seeds); err != nil {
					return err
				}
			}
			var config campaign.Config
			config.NoMutate, config.NoFlip, config.SeedsOnly = true, true, true
			return session.run(cmd, args, config, nil)
		},
	}
	session.add(cmd)
	return cmd
}
