// Command tally reads the output of go test -json. It shows each package's result, the output of what failed
// and the reason for each skip, and ends with the totals.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
)

// event is what `go doc test2json` describes.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

func main() {
	type test struct{ pkg, name string }
	var (
		output  = map[test][]string{} // of what has not ended
		counts  = map[string]int{}
		failing = map[string]bool{} // packages with a failed test
		skips   []string
	)
	for decoder := json.NewDecoder(os.Stdin); ; {
		var e event
		if err := decoder.Decode(&e); err == io.EOF {
			break
		} else if err != nil {
			fmt.Fprintln(os.Stderr, "tally:", err)
			os.Exit(1)
		}
		key := test{e.Package, e.Test}
		switch e.Action {
		case "build-output":
			fmt.Print(e.Output)
		case "output":
			if !strings.HasPrefix(e.Output, "=== ") {
				output[key] = append(output[key], e.Output)
			}
		case "pass", "fail", "skip":
			text := strings.Join(output[key], "")
			delete(output, key)
			switch {
			case e.Test != "":
				counts[e.Action]++
				if e.Action == "skip" {
					skips = append(skips, e.Package+"\n"+text)
				} else if e.Action == "fail" {
					failing[e.Package] = true
					fmt.Print(text)
				}
			case e.Action == "pass":
				fmt.Printf("ok  \t%s\t%.1fs\n", e.Package, e.Elapsed)
			case e.Action == "fail":
				// A crash or a timeout leaves tests that never ended, and a build error leaves none at all.
				for unfinished, lines := range output {
					if unfinished.pkg == e.Package {
						fmt.Print(strings.Join(lines, ""))
					}
				}
				fmt.Print(text)
				if !failing[e.Package] {
					counts["fail"]++
				}
			}
		}
	}
	fmt.Print(strings.Join(skips, ""))
	fmt.Printf("%d passed, %d failed, %d skipped\n", counts["pass"], counts["fail"], counts["skip"])
	if counts["fail"] > 0 || counts["pass"] == 0 {
		os.Exit(1)
	}
}
