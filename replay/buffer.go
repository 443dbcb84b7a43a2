package replay

import (
	"cmp"
	stdcontext "context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/cltape/cltape/replay/outcome"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/compare"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/cltape/cltape/trace/snapshot"
)

// Peek says which memory to write out, and as what.
type Peek struct {
	Choice
	Arg    string       // the position or the name of one of the launch's arguments
	Object trace.Object // or any buffer or image
	Before bool         // as the launch found it
	Type   string       // of OpenCL C, if not as the kernel declares it
	Shape  []uint
	// Header returns what precedes the array in the file. Without it, the file is raw bytes.
	Header func(scalar string, shape []uint64) ([]byte, error)
}

// WriteBuffer writes what a buffer, an image or an allocation holds at a launch.
func WriteBuffer(ctx stdcontext.Context, file *trace.File, p Peek, path string, console Console) (*outcome.Buffer, error) {
	if p.Arg != "" && p.Object != 0 {
		return nil, errors.New("give --arg or --id, not both")
	} else if p.Type != "" && compare.Named(p.Type) == nil {
		return nil, fmt.Errorf("%q is not a type of OpenCL C; use one such as uchar, int or float4", p.Type)
	}
	t, err := takeOne(ctx, file, p.Choice, cut{Also: p.Object, Verbatim: true, Blind: p.Before}, console)
	if err != nil {
		return nil, err
	}
	defer t.close()
	l := &t.Launches[0]
	if t.fatal {
		return nil, fmt.Errorf("launch %d brings the driver down, so it has no outputs; --before gives its inputs", l.Number)
	}
	arg, err := p.choose(l)
	if err != nil {
		return nil, err
	}
	m, contents := &t.Memory[arg.Memory], l.Checks
	result := &outcome.Buffer{Output: path, Name: m.Name, Launch: l.Number, Kernel: l.Kernel, Before: p.Before, Size: m.Size - arg.Offset,
		Remarks: append([]string{}, t.Remarks...)}
	if p.Before {
		contents = l.Writes
	}
	root, offset := t.Root(arg.Memory)
	blob := blobOf(contents, root, offset+arg.Offset, result.Size)
	if err := p.describe(result, arg, m); err != nil {
		return nil, err
	}
	var header []byte
	if p.Header != nil {
		if header, err = p.Header(result.Type, result.Shape); err != nil {
			return nil, err
		}
	}
	return result, outfile.Write(path, []string{file.Path}, func(w io.Writer) error {
		write := func(piece []byte) error {
			_, err := w.Write(piece)
			return err
		}
		return cmp.Or(write(header), t.file.VisitBlob(blob.Slice(0, result.Size), write))
	})
}

// choose returns the argument that the user means. The memory of Object is a last one.
func (p *Peek) choose(l *snapshot.Launch) (*snapshot.Arg, error) {
	if p.Object != 0 {
		return &l.Args[len(l.Args)-1], nil
	}
	var choices []string
	var last *snapshot.Arg
	for i := range l.Args {
		if a := &l.Args[i]; a.Memory != snapshot.None {
			if p.Arg == strconv.Itoa(i) || p.Arg != "" && p.Arg == a.Name {
				return a, nil
			}
			choices, last = append(choices, strings.TrimSuffix(fmt.Sprintf("%d (%s %s)", i, a.Type, a.Name), " ( )")), a
		}
	}
	switch {
	case len(choices) == 0:
		return nil, fmt.Errorf("kernel %s is given no memory; name a buffer with --id", l.Kernel)
	case len(choices) == 1 && p.Arg == "":
		return last, nil
	}
	return nil, fmt.Errorf("choose one of these arguments of kernel %s with --arg: %s", l.Kernel, strings.Join(choices, ", "))
}

// blobOf returns a range of a memory from pieces that cover it, and are in order.
func blobOf(pieces []snapshot.Data, memory int, offset, size uint64) (blob trace.Blob) {
	for _, d := range pieces {
		if start := max(d.Offset, offset); d.Memory == memory && start < offset+size {
			blob = append(blob, d.Blob.Slice(start-d.Offset, offset+size-start)...)
		}
	}
	return blob
}

// describe gives the result its type and shape, and cuts its size down to those.
func (p *Peek) describe(r *outcome.Buffer, arg *snapshot.Arg, m *snapshot.Memory) error {
	name := cmp.Or(p.Type, strings.TrimSuffix(arg.Type, "*"))
	layout := compare.Named(name)
	var rows []uint64 // the dimensions above a row, the slowest first
	lanes := uint64(compare.Lanes(name))
	if image := m.Image; image != nil && p.Type == "" {
		kind, packed := packedKinds[image.Channel]
		if lanes = 1; !packed {
			kind, lanes = channelKinds[image.Channel], channelCounts[image.Order]
		}
		layout = compare.Type{kind}
		// An image in a buffer may have padding between its rows, and then stays flat.
		if r.Size == itemsIn(image.Extent[:])*lanes*uint64(kind.Size()) {
			rows = slices.DeleteFunc([]uint64{image.Extent[2], image.Extent[1]}, func(n uint64) bool { return n == 1 })
		}
	}
	if layout == nil {
		layout, lanes = compare.Type{compare.UChar}, 1
		if p.Header != nil {
			r.Remarks = append(r.Remarks, "the elements have no built-in type, so the array holds bytes; --type names one")
		}
	}
	width := uint64(layout[0].Size())
	r.Type, r.Shape = layout[0].String(), append(rows, r.Size/width/max(lanes, 1)/itemsIn(rows))
	if lanes > 1 {
		r.Shape = append(r.Shape, lanes)
	}
	if p.Shape != nil {
		count := 1.0
		r.Shape = nil
		for _, n := range p.Shape {
			r.Shape, count = append(r.Shape, uint64(n)), count*float64(n)
		}
		if count > float64(r.Size/width) {
			return fmt.Errorf("%s holds %d values of type %s, too few for the shape %s", r.Name, r.Size/width, r.Type, sizeText(r.Shape))
		}
	}
	if size := itemsIn(r.Shape) * width; size < r.Size && (p.Header != nil || p.Shape != nil) {
		r.Remarks = append(r.Remarks, fmt.Sprintf("the last %d bytes lie beyond the array, and are left out", r.Size-size))
		r.Size = size
	}
	return nil
}
