package viewer

import "testing"

func TestValuesAreSpeltByTheirDeclaredType(t *testing.T) {
	data := []byte{0, 0, 0xc0, 0xbf}
	for declared, value := range map[string]string{
		"const float": "-1.5", "int": "-1077936128", "unsigned": "3217031168", "unsigned int": "3217031168",
		"char4": "(0, 0, -64, -65)", "ushort2": "(0, 49088)", "half2": "(0, -1.9375)", "double": "", "real": "", "floaty": "",
	} {
		want(t, declared, spell(data, elementOf(declared)), value)
	}
}
