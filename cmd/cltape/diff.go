package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cltape/cltape/formats/text"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
	"github.com/cltape/cltape/trace/diff"
	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Compare two traces: kernel times, calls and results",
		Long: `Compare two traces: each kernel's change in time beside its noise, the first difference in their calls,
and the results that they read. The exit status is 1 if results differ, or a kernel is slower past --fail-over.`,
		Example: `  cltape diff old.cltape new.cltape
  cltape diff old.cltape new.cltape --fail-over 10`,
		Args: usage(cobra.ExactArgs(2)),
	}
	asJSON, limit := jsonFlag(cmd), percent(math.Inf(1))
	cmd.Flags().Var(&limit, "fail-over", "exit 1 if a kernel is slower by more than this, and by more than its noise")
	var tolerance compare.Tolerance
	toleranceFlags(cmd, &tolerance)
	cmd.RunE = withTraces(func(_ *cobra.Command, files []*trace.File) error {
		report, err := diff.Compare(files[0], files[1], diff.Options{Limit: float64(limit) / 100, Tolerance: tolerance})
		if err != nil {
			return err
		}
		if err := show(*asJSON, report, text.Diff); err != nil {
			return err
		}
		switch regressions, judged := report.Regressions(); {
		case report.Verdict == diff.Mismatch || regressions > 0:
			return errFinding
		case !report.Complete:
			return errors.New("an incomplete trace cannot show that two runs agree; copy or record it again")
		case judged == 0 && cmd.Flags().Changed("fail-over"):
			return errors.New("--fail-over has nothing to judge, as no kernel is timed in both traces; record both with timing on")
		}
		return nil
	})
	root.AddCommand(cmd)
}

// percent is a flag such as 5 or 5%.
type percent float64

func (p *percent) Type() string { return "PERCENT" }

func (p *percent) String() string {
	if math.IsInf(float64(*p), 1) {
		return ""
	}
	return fmt.Sprint(float64(*p))
}

func (p *percent) Set(value string) error {
	v, err := strconv.ParseFloat(strings.TrimSuffix(value, "%"), 64)
	if *p = percent(v); err != nil || !(v >= 0) {
		return errors.New("write a percentage of at least 0, such as 5")
	}
	return nil
}
