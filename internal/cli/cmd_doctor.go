package cli

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"statewalk/internal/tool/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [-i SEEDS] [flags] [-- SERVER [ARGS]]",
		Short: "Check this machine, and show a dry run of a server with its seeds",
		Long: "That shows what was sent and answered, which I/O calls were seen, what is unstable, and messages that the\n" +
			"server ignored. The exit status is 1 if something stops fuzzing.",
		Example: "  statewalk doctor\n  statewalk doctor -i seeds -- ./server --config server.conf",
	}
	var o doctor.Options
	flags := cmd.Flags()
	flags.StringVarP(&o.Seeds, "input", "i", "", "folder of `SEEDS`, or one seed")
	flags.StringVarP(&o.Dictionary, "dictionary", "x", "", "check the dictionary `FILE`[@level]")
	flags.StringVarP(&o.Output, "output", "o", "", "check the campaign's folder `DIR` and its disk; nothing is written")
	Setting.putAll(flags)
	flags.IntVar(&o.Compare, "compare", 0, "check that `N` mutated inputs have the same replies and outcome in place as from a cold start")
	asProfile := flags.Bool("apparmor-profile", false, "only print the AppArmor profile that lets this program build its sandbox, as Ubuntu 24.04 needs")
	asJSON, verbose := addJSONFlag(cmd), addVerboseFlag(cmd)
	addInputFlags(cmd, &o.Reading)
	server := a.addServerFlags(cmd, calibratedTimeout, "auto")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if *asProfile {
			return failed(doctor.WriteProfile(os.Stdout))
		}
		if o.Compare < 0 || o.Compare > 0 && o.Seeds == "" {
			return errors.New("--compare takes a number of inputs above 0, and needs seeds to mutate: name them with -i")
		}
		o.Server = server.options
		if len(args) > 0 || o.Seeds != "" || cmd.ArgsLenAtDash() >= 0 {
			o.Server, err = server.alone(cmd)
			if err != nil {
				return err
			}
		}
		o.Progress = a.screen.Counter("comparing messages with junk")
		o.Compared = a.screen.Counter("comparing mutated inputs with cold starts")
		o.SharedArchive = a.secrets[archiveVariable] != "" && a.secrets[archiveVariable] != "off"
		report, err := doctor.Examine(cmd.Context(), o)
		a.screen.Clear()
		if err == nil {
			err = printResult(*asJSON, report, func(w io.Writer) error { return report.WriteText(w, *verbose) })
		}
		if err == nil && !report.Ready {
			err = errors.New("fuzzing is stopped by: " + strings.Join(report.Problems(), ", "))
		}
		return failed(err)
	}
	return cmd
}
