package spirv

import (
	"bytes"
	"os/exec"
	"slices"
	"testing"

	"github.com/cltape/cltape/intercept/cltest"
	"github.com/cltape/cltape/trace/compare"
	"github.com/google/go-cmp/cmp"
)

func assemble(t *testing.T) []byte {
	code, err := exec.Command("spirv-as", "-o", "-", "testdata/kernel.spvasm").Output()
	if err != nil {
		cltest.Missing(t, "the package spirv-tools")
	}
	return code
}

func TestKernels(t *testing.T) {
	type of = compare.Type
	padding := func(n int) of { return slices.Repeat(of{compare.Padding}, n) }
	item := slices.Concat(of{compare.UChar}, padding(15), slices.Repeat(of{compare.Float}, 3), padding(4), of{compare.Double, compare.Double})
	want := map[string][]Param{"f": {{IsHandle: true, Element: item}, {IsHandle: true, ReadOnly: true, Element: of{compare.Float}}, {}, {}}}
	if diff := cmp.Diff(want, Kernels(assemble(t))); diff != "" {
		t.Error(diff)
	}
}

func TestTooManyTypesAreUnknown(t *testing.T) {
	emptyStruct := []byte{opTypeStruct, 0, 2, 0, 0xff, 0xff, 0, 0}
	if Kernels(append(assemble(t), emptyStruct...)) == nil {
		t.Error("one more type was refused")
	}
	if Kernels(append(assemble(t), bytes.Repeat(emptyStruct, maxAggregates)...)) != nil {
		t.Error("the limit was not kept")
	}
}

func TestDamagedModulesGiveBoundedLayouts(t *testing.T) {
	code := assemble(t)
	for at := range code {
		for _, value := range []byte{0, 1, 3, 0xff} {
			damaged := bytes.Clone(code)
			damaged[at] = value
			for _, p := range slices.Concat(Kernels(damaged)["f"], Kernels(damaged[:at])["f"]) {
				if len(p.Element) > 2*maxElement {
					t.Fatalf("byte %d set to %d gives a layout of %d scalars", at, value, len(p.Element))
				}
			}
		}
	}
}
