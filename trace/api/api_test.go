package api_test

import (
	"testing"

	"github.com/cltape/cltape/trace/api"
)

func TestSignaturesResolveToTheirFunctions(t *testing.T) {
	for _, f := range api.Funcs {
		if got, err := api.Resolve(f.Signature()); got != f {
			t.Errorf("%s resolves to %v, %v", f.Signature(), got, err)
		}
		for _, p := range f.Params {
			if p.Group != nil && len(p.Group.Constants) == 0 {
				t.Errorf("%s names the unknown group %s", f.Name, p.Group.Name)
			}
		}
	}
}

func TestUnknownSignatureCanBePrintedButNotReplayed(t *testing.T) {
	for _, signature := range []string{"clFromTheFuture(queue queue, out u64[] answer) status", "clFinish(queue queue, u32 extra) status"} {
		f, err := api.Resolve(signature)
		if err != nil || f.ID != api.Unknown || f.Unsupported == "" || f.Signature() != signature {
			t.Errorf("Resolve(%q) = %+v, %v", signature, f, err)
		}
	}
	for _, signature := range []string{"", "f(", "f(float x) status", "f\x1b[2J() status", "f() ", "f( ) status"} {
		if _, err := api.Resolve(signature); err == nil {
			t.Errorf("Resolve(%q) succeeded", signature)
		}
	}
}

func TestNamesOfValues(t *testing.T) {
	for got, want := range map[string]string{
		api.StatusName(-30):                                         "CL_INVALID_VALUE",
		api.StatusName(-999):                                        "-999",
		api.GroupNamed("mem_flags").Flags(0):                        "0",
		api.GroupNamed("mem_flags").Flags(4 | 32 | 1<<40):           "CL_MEM_READ_ONLY|CL_MEM_COPY_HOST_PTR|0x10000000000",
		api.GroupNamed("device_type").Flags(api.CL_DEVICE_TYPE_ALL): "CL_DEVICE_TYPE_ALL",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
