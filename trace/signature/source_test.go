package signature

import (
	"slices"
	"testing"
)

func effectsOf(source string) (effects []Effect) {
	for _, p := range Functions([]byte(source))["k"].Params {
		effects = append(effects, p.Effect)
	}
	return effects
}

func TestDefinitions(t *testing.T) {
	const plain = "k(global const float *a, int n) {}"
	both := []string{"global const float *", "a", "int", "n"}
	for name, test := range map[string]struct {
		code     string
		line     int
		declared []string
	}{
		"plain":       {"kernel void " + plain, 1, both},
		"CRLF":        {"// c\r\nkernel void k(\r\n global const float *a, // in, out\r\n int n)\r\n{}", 2, both},
		"attributes":  {"kernel void\n__attribute__((reqd_work_group_size(1, 1, 1)))\nk(global const float *a __attribute__((aligned(16))), int n) {}", 3, both},
		"lookalikes":  {"/* void k(char c) {}\n*/ void k(char c);\nvoid kk(char c) {}\nkernel void " + plain, 4, both},
		"apostrophe":  {"#warning it's `slow\nkernel void " + plain, 2, both},
		"two choices": {"#if A\nkernel void k(int n) {}\n#else\nkernel void k(float n) {}\n#endif", 2, []string{"", "n"}},
		"directive":   {"kernel void k(int a\n#if B\n, int b\n#endif\n) {}", 1, nil},
		"macro":       {"kernel void k(PARAMETERS(float, 2)) {}", 1, nil},
		"template":    {"kernel void k(global pair<int, int> *a) {}", 1, nil},
		"absent":      {"kernel void other(int k) {}", 0, nil},
	} {
		f := Functions([]byte(test.code))["k"]
		var declared []string
		for _, p := range f.Params {
			declared = append(declared, p.Type, p.Name)
		}
		if f.Line != test.line || !slices.Equal(declared, test.declared) {
			t.Errorf("%s: line %d declares %q", name, f.Line, declared)
		}
	}
}

func TestElement(t *testing.T) {
	for declaration, want := range map[string]string{
		"__global float *restrict p": "float", "half4 global const *p": "half4", "global real *p": "real",
		"float p": "", "global float *global *p": "", "global double *p": "", "global struct float *p": "", "global unsigned int *p": "",
	} {
		if got := Functions([]byte("#define double float\nvoid k(" + declaration + ") {}"))["k"].Params[0].Element; got != want {
			t.Errorf("%q points to %q, want %q", declaration, got, want)
		}
	}
}

func TestEffectOfBody(t *testing.T) {
	for want, bodies := range map[Effect][]string{
		Reads: {"", "x = p[i] + *p;", "if (p[i] == 1 || p[p[0]] <= 2 || y && p[1]) x = a * p[2];", "x = max(p[i], 1);",
			"x = vload4(i, p);", "x = read_imagef(p, s, c);", "/* p[0] = 1; */ x.p = 1; printf(\"p[0] = 1\");", "x = p->a;"},
		MayWrite: {"f(p);", "q = p + 1;", "atomic_inc(&p[0]);", "*(p + i) = 1;", "\n#define SET(v) v = 1\nSET(p[0]);", "\n#define OUT \\\r\n p[0]\r\nOUT = 1;"},
		Writes:   {"p[i] = 1;", "p[q[i]].x += 1;", "*p = 1;", "++p[0];", "p[0]--;", "p[0] <<= 1;", "p->a[1] = 2;", "p[0] =-1;", "write_imagef(p, c, v); p[0] = 1;"},
	} {
		for _, body := range bodies {
			if got := effectsOf("kernel void k(global int *p) {" + body + "}"); !slices.Equal(got, []Effect{want}) {
				t.Errorf("%q: %v, want %v", body, got, want)
			}
		}
	}
}

func TestEffectsOfDeclaration(t *testing.T) {
	for source, want := range map[string][]Effect{
		"void k(const global int *a, __constant int *b, global int *const c) { f(a, b, c); }": {Reads, Reads, MayWrite},
		"void k(read_only image2d_t a, __write_only image2d_t b) { f(a, b); }":                {Reads, Writes},
		"\ufeffvoid k(global int *a);\nvoid k(global int *a) { *a = 1; }":                     {Writes},
		"void k(PARAMETERS, global int *a) {}":                                                nil,
		"void k(global int *a,\n#if X\nint n,\n#endif\nglobal int *b) {}":                     nil,
		"#if X\nvoid k(global int *a) {}\n#else\nvoid k(global int *a) { *a = 1; }\n#endif":   {MayWrite},
		"void k(global int *a) { if (a[0]) {":                                                 {MayWrite},
	} {
		if got := effectsOf(source); !slices.Equal(got, want) {
			t.Errorf("%q: %v, want %v", source, got, want)
		}
	}
}
