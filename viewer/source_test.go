package viewer

import "testing"

func TestFindKernel(t *testing.T) {
	plain := []parameter{{"a", "global const float *"}, {"n", "int"}}
	for name, test := range map[string]struct {
		code       string
		line       int
		parameters []parameter
	}{
		"plain":       {"kernel void k(global const float *a, int n) {}", 1, plain},
		"CRLF":        {"// c\r\nkernel void k(\r\n global const float *a, // in, out\r\n int n)\r\n{}", 2, plain},
		"attributes":  {"kernel void\n__attribute__((reqd_work_group_size(1, 1, 1)))\nk(global const float *a, int n) {}", 3, plain},
		"lookalikes":  {"/* void k(char c) {}\n*/ void k(char c);\nvoid kk(char c) {}\nkernel void k(global const float *a, int n) {}", 4, plain},
		"two choices": {"#if A\nkernel void k(int n) {}\n#else\nkernel void k(float n) {}\n#endif", 2, nil},
		"directive":   {"kernel void k(int a\n#if B\n, int b\n#endif\n) {}", 1, nil},
		"macro":       {"kernel void k(PARAMETERS(float, 2)) {}", 1, nil},
		"absent":      {"kernel void other(int k) {}", 0, nil},
	} {
		line, parameters := findKernel(test.code, "k")
		want(t, name, line, test.line)
		want(t, name, parameters, test.parameters)
	}
}

func TestValuesAreSpeltByTheirDeclaredType(t *testing.T) {
	data := []byte{0, 0, 0xc0, 0xbf}
	for declared, value := range map[string]string{
		"const float": "-1.5", "int": "-1077936128", "unsigned": "3217031168", "unsigned int": "3217031168",
		"char4": "(0, 0, -64, -65)", "ushort2": "(0, 49088)", "double": "", "real": "", "floaty": "",
	} {
		want(t, declared, spell(data, elementOf(declared)), value)
	}
}
