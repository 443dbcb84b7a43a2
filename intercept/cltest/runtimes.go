package cltest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Missing ends a test that needs something the machine lacks. In CI that is a failure; elsewhere it is a
// skip, which `make test` counts and lists.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// icd selects the runtimes of one .icd file, or of a folder of them.
func icd(t testing.TB, path, what string) Env {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		Missing(t, what)
	}
	return Env{"OCL_ICD_VENDORS=" + path}
}

// PoCL is the distribution's PoCL, the runtime that tests use unless they need another.
func PoCL(t testing.TB) Env {
	return icd(t, "/etc/OpenCL/vendors/pocl.icd", "the package pocl-opencl-icd")
}

// Rusticl is Mesa's runtime, which has no SVM, no out-of-order queue and no real timing.
func Rusticl(t testing.TB) Env {
	return icd(t, "/etc/OpenCL/vendors/rusticl.icd", "the package mesa-opencl-icd").With("RUSTICL_ENABLE=llvmpipe")
}

// Oclgrind is a simulator of OpenCL 1.2 that reports races and bad accesses.
func Oclgrind(t testing.TB) Env {
	for _, pattern := range []string{"/usr/lib/oclgrind", "/usr/lib/*/oclgrind", "/usr/lib/*", "/usr/lib"} {
		if found, _ := filepath.Glob(pattern + "/liboclgrind-rt-icd.so"); found != nil {
			return Vendors(t, found[0])
		}
	}
	Missing(t, "the package oclgrind")
	return nil
}

func conda(t testing.TB, name string) Env {
	cache, _ := os.UserCacheDir()
	return icd(t, filepath.Join(cache, "cltape-test", name, "etc/OpenCL/vendors"), "conda-forge's "+name+" runtime (make runtimes)")
}

// PoCL7 is a recent PoCL, with USM, SPIR-V and current command buffers.
func PoCL7(t testing.TB) Env { return conda(t, "pocl7") }

// Intel is Intel's CPU runtime, with OpenCL 3.1, USM, SPIR-V, pipes and device queues.
func Intel(t testing.TB) Env { return conda(t, "intel") }

// Vendors selects the given driver libraries.
func Vendors(t testing.TB, libraries ...string) Env {
	dir := t.TempDir()
	for i, library := range libraries {
		if err := os.WriteFile(filepath.Join(dir, string(rune('a'+i))+".icd"), []byte(library+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Env{"OCL_ICD_VENDORS=" + dir}
}

// Together offers several runtimes to one process, as platforms.
func Together(t testing.TB, runtimes ...Env) Env {
	var libraries []string
	var rest Env
	for _, e := range runtimes {
		path := strings.TrimPrefix(e[0], "OCL_ICD_VENDORS=")
		files, _ := filepath.Glob(path + "/*.icd")
		for _, file := range append(files, path) {
			if library, err := os.ReadFile(file); err == nil {
				libraries = append(libraries, strings.TrimSpace(string(library)))
			}
		}
		rest = append(rest, e[1:]...)
	}
	return Vendors(t, libraries...).With(rest...)
}
