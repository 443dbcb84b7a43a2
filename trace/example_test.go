package trace_test

import (
	"fmt"
	"log"

	"github.com/cltape/cltape/trace"
)

// This prints how long each launch ran on its device.
func Example() {
	file, err := trace.Open("testdata/version1.cltape")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	var objects trace.Objects
	launches := map[int64]string{} // by call, until the device's times arrive
	reader := file.Reader()
	for record := range reader.All() {
		objects.Add(record)
		switch r := record.(type) {
		case *trace.Call:
			if r.Launch >= 0 {
				kernel := objects.Get(r.Arg("kernel").Object())
				launches[r.Index] = fmt.Sprintf("launch %d of %s", r.Launch, kernel.Name())
			}
		case *trace.Timing:
			if launch, ok := launches[r.Call]; ok && r.Valid() {
				fmt.Printf("%s took %d ns\n", launch, r.Duration())
			}
			delete(launches, r.Call)
		}
	}
	if err := reader.Err(); err != nil {
		log.Fatal("the trace is incomplete: ", err)
	}
	// Output:
	// launch 0 of advance took 26569 ns
	// launch 1 of advance took 11932 ns
	// launch 2 of advance took 8797 ns
}
