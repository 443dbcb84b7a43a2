package api_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cltape/cltape/trace/api"
)

const includes = `#define CL_TARGET_OPENCL_VERSION 300
#define CL_ENABLE_BETA_EXTENSIONS
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include <stddef.h>
#include <CL/cl_icd.h>
`

func cc(t *testing.T, source string, flags ...string) string {
	t.Helper()
	cmd := exec.Command("cc", append(flags, "-w", "-x", "c", "-")...)
	cmd.Stdin = strings.NewReader(includes + source)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("the description disagrees with the installed OpenCL headers: %v\n%s", err, output)
	}
	return string(output)
}

// prototypes returns the declared parameters of each function in the headers.
func prototypes(t *testing.T) map[string][]string {
	text := strings.Join(strings.Fields(cc(t, "", "-E", "-P")), " ")
	text = regexp.MustCompile(`__attribute__ ?\(\([^()]*\)\)`).ReplaceAllString(text, "")
	text = regexp.MustCompile(`void ?\( ?\* ?(\w+) ?\) ?\([^()]*\)`).ReplaceAllString(text, "void *$1")
	found := map[string][]string{}
	for _, m := range regexp.MustCompile(`extern [\w *]+?\b(cl[A-Z]\w+) ?\(([^()]*)\) *;`).FindAllStringSubmatch(text, -1) {
		found[m[1]] = slices.DeleteFunc(strings.Split(m[2], ","), func(p string) bool { return strings.TrimSpace(p) == "void" })
	}
	return found
}

func TestFunctionsAgreeWithHeaders(t *testing.T) {
	declared := prototypes(t)
	handleTypes := map[api.ObjectKind]string{api.Platform: "platform_id", api.Device: "device_id", api.Queue: "command_queue",
		api.CommandBuffer: "command_buffer_khr", api.Semaphore: "semaphore_khr"}
	var asserts strings.Builder
	checked := map[string]bool{}
	for _, f := range api.Funcs {
		params, ok := declared[f.Name]
		if !ok || len(params) != len(f.Params) {
			continue // a function's other form may fit
		}
		checked[f.Name] = true
		if f.Slot >= 0 {
			fmt.Fprintf(&asserts, "_Static_assert(offsetof(cl_icd_dispatch, %s) == 8 * %d, \"slot of %[1]s\");\n", f.Name, f.Slot)
		}
		for i, p := range f.Params {
			m := regexp.MustCompile(`^ ?(.*?)\w+ ?(\[\])? ?$`).FindStringSubmatch(params[i])
			cType, where := m[1]+strings.Repeat("*", len(m[2])/2), f.Name+" "+p.Name
			if p.Indirect {
				// Two inputs are not const in the headers.
				if constant := strings.HasPrefix(cType, "const "); constant == p.Out && p.Name != "pointers" && p.Name != "queues" {
					t.Errorf("%s: the direction does not fit %s", where, cType)
				}
				cType = "__typeof__(*(" + cType + ")0)"
			}
			if p.Kind == api.Handle {
				name, special := handleTypes[p.Object]
				if !special {
					name = p.Object.String()
				}
				fmt.Fprintf(&asserts, "_Static_assert(__builtin_types_compatible_p(%s, cl_%s), %q);\n", cType, name, where)
			} else if !p.Indirect || !strings.HasPrefix(strings.TrimPrefix(m[1], "const "), "void") {
				fmt.Fprintf(&asserts, "_Static_assert(sizeof(%s) == %d, %q);\n", cType, p.Kind.Size(), where)
			}
		}
	}
	cc(t, asserts.String(), "-fsyntax-only")

	newerThanSomeHeaders := []string{"clGetKernelSuggestedLocalWorkSize", "clCommandSVMMemcpyKHR", "clCommandSVMMemFillKHR", "clCreateBufferNV"}
	for _, f := range api.Funcs {
		if _, isDeclared := declared[f.Name]; !checked[f.Name] && !f.Pseudo() && (isDeclared || !slices.Contains(newerThanSomeHeaders, f.Name)) {
			t.Errorf("%s has %d parameters; the headers declare %q", f.Name, len(f.Params), declared[f.Name])
		}
	}
}

func TestConstantsAgreeWithHeaders(t *testing.T) {
	var asserts strings.Builder
	for _, g := range api.Groups {
		for _, c := range g.Constants {
			fmt.Fprintf(&asserts, "#ifdef %s\n_Static_assert(%[1]s == %d, %[1]q);\n#endif\n", c.Name, c.Value)
		}
	}
	cc(t, asserts.String(), "-fsyntax-only")
}

func TestEveryLoaderExportIsDescribed(t *testing.T) {
	library := strings.TrimSpace(cc(t, "", "-print-file-name=libOpenCL.so"))
	symbols, err := exec.Command("nm", "-D", "--defined-only", library).Output()
	exports := regexp.MustCompile(` T (cl\w+)`).FindAllStringSubmatch(string(symbols), -1)
	if err != nil || len(exports) < 100 {
		t.Fatalf("nm found %d exports in %s: %v", len(exports), library, err)
	}
	for _, m := range exports {
		if !slices.ContainsFunc(api.Funcs, func(f *api.Func) bool { return f.Name == m[1] && f.Slot >= 0 }) {
			t.Errorf("the loader exports %s and the shim does not", m[1])
		}
	}
}
