// Package npy writes the header of NumPy's .npy format, version 1.0. The array's bytes follow it as they are.
package npy

import (
	"encoding/binary"
	"fmt"
	"strings"
)

// dtypes holds NumPy's names of OpenCL C's scalar types.
var dtypes = map[string]string{"char": "|i1", "uchar": "|u1", "short": "<i2", "ushort": "<u2", "int": "<i4", "uint": "<u4",
	"long": "<i8", "ulong": "<u8", "half": "<f2", "float": "<f4", "double": "<f8"}

// maxDimensions is the most that every release of NumPy takes.
const maxDimensions = 32

// Header returns what precedes an array in row-major order of a scalar type of OpenCL C.
func Header(scalar string, shape []uint64) ([]byte, error) {
	if dtypes[scalar] == "" {
		return nil, fmt.Errorf("NumPy has no type for %q", scalar)
	} else if len(shape) > maxDimensions {
		return nil, fmt.Errorf("NumPy takes at most %d dimensions", maxDimensions)
	}
	lengths := ""
	for _, n := range shape {
		lengths += fmt.Sprint(n, ",")
	}
	const magic, alignment = "\x93NUMPY\x01\x00", 64
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s)}", dtypes[scalar], lengths)
	text += strings.Repeat(" ", alignment-1-(len(magic)+2+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(text))), text...), nil
}
