package reproducer

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/compare"
	"github.com/cltape/cltape/trace/outfile"
	"github.com/cltape/cltape/trace/snapshot"
)

func (g *generator) launches() {
	g.nameMemory()
	g.line("static void run_launches(void) {\n  cl_kernel kernel;")
	made, released := g.Lifetimes()
	for i := range g.Launches {
		l := &g.Launches[i]
		g.line("")
		for _, m := range made[i] {
			g.makeMemory(m)
		}
		for _, d := range l.Writes {
			g.line("  write_memory(%s, %d, %s);", g.variable[d.Memory], d.Offset, g.data(d.Blob, g.variable[d.Memory]+"-input"))
		}
		g.line("  kernel = new_kernel(programs[%d], %s);", l.Program, quote(l.Kernel))
		for index, a := range l.Args {
			g.line("  %s;%s", g.setArg(index, &a), strings.TrimRight(" // "+comment(a.Type+" "+a.Name), "/ "))
		}
		label := fmt.Sprintf("Launch %d (%s)", l.Number, comment(l.Kernel))
		g.line("  launch(%s, kernel, %d, %s, %s, %s);", quote(label), len(l.Global), sizes(l.Offset), sizes(l.Global), sizes(l.Local))
		for _, d := range l.Checks {
			layout, element := layoutOf(d.Layout)
			g.line("  check_memory(%s, %d, %s, %q, %d);", g.variable[d.Memory], d.Offset, g.data(d.Blob, g.variable[d.Memory]+"-expected"),
				layout, (int64(d.Base)%element+element)%element)
		}
		for _, m := range released[i] {
			g.line("  release(%s);", g.variable[m])
		}
	}
	g.line("}\n")
}

// nameMemory names each memory after the first parameter that it is given for. The number keeps the name
// apart from others, and from C's own.
func (g *generator) nameMemory() {
	g.variable = make([]string, len(g.Memory))
	for _, l := range g.Launches {
		for _, a := range l.Args {
			if a.Memory != snapshot.None && g.variable[a.Memory] == "" {
				g.variable[a.Memory] = strings.TrimLeft(strings.ToLower(outfile.PlainName(a.Name)), "_0123456789")
			}
		}
	}
	for i, name := range g.variable {
		g.variable[i] = fmt.Sprint(cmp.Or(name, "memory"), "_", i)
	}
}

func sizes(list []uint64) string {
	if list == nil {
		return "NULL"
	}
	return "SIZES(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ", ") + ")"
}

func enum(group string, value uint64) string { return api.GroupNamed(group).Enum(int64(value)) }

var usmKinds = map[api.ID]string{api.ClHostMemAllocINTEL: "HOST_USM", api.ClDeviceMemAllocINTEL: "DEVICE_USM", api.ClSharedMemAllocINTEL: "SHARED_USM"}

func (g *generator) makeMemory(position int) {
	m, name := &g.Memory[position], g.variable[position]
	flags, within := strings.ReplaceAll(api.GroupNamed("mem_flags").Flags(m.Flags), "|", " | "), "NULL"
	if m.Parent != snapshot.None {
		within = g.variable[m.Parent]
	}
	switch {
	case m.IsAllocation():
		kind := "COARSE_SVM"
		if m.Flags&api.CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 {
			kind = "FINE_SVM"
		}
		g.line("  Memory *%s = new_allocation(%[1]q, %s, %d, %#x);", name, cmp.Or(usmKinds[m.Function], kind), m.Size, m.Address)
	case m.Image != nil:
		fields := ".image_type = " + enum("mem_object_type", m.Image.Type)
		for i, field := range []string{"width", "height", "depth", "array_size", "row_pitch", "slice_pitch"} {
			if value := m.Image.Desc()[api.DescWidth+i]; value != 0 {
				fields += fmt.Sprintf(", .image_%s = %d", field, value)
			}
		}
		g.line("  Memory *%s = new_image(%[1]q, %s, (cl_image_format){%s, %s},\n      (cl_image_desc){%s}, %s, %d);", name, flags,
			enum("channel_order", uint64(m.Image.Order)), enum("channel_type", uint64(m.Image.Channel)), fields, within, m.Offset)
	default:
		g.line("  Memory *%s = new_buffer(%[1]q, %s, %d, %s, %d);", name, flags, m.Size, within, m.Offset)
	}
}

func (g *generator) setArg(index int, a *snapshot.Arg) string {
	switch a.Kind {
	case snapshot.Object, snapshot.Pointer:
		return fmt.Sprintf("set_memory(kernel, %d, %s, %d)", index, g.variable[a.Memory], a.Offset)
	case snapshot.Local:
		return fmt.Sprintf("set_local(kernel, %d, %d)", index, a.Size)
	case snapshot.Sampler:
		return fmt.Sprintf("set_sampler(kernel, %d, %d, %s, %s)", index, a.Normalized, enum("addressing_mode", a.Addressing), enum("filter_mode", a.Filter))
	}
	if value := literal(a.Type, a.Data); value != "" {
		return fmt.Sprintf("SET_VALUE(kernel, %d, cl_%s, %s)", index, a.Type, value)
	}
	return fmt.Sprintf("set_bytes(kernel, %d, %s)", index, byteList(a.Data))
}

// letters holds the letter by which compare.c knows each kind.
var letters = map[compare.Kind]string{compare.Byte: "C", compare.Padding: "x", compare.Char: "c", compare.UChar: "C",
	compare.Short: "s", compare.UShort: "S", compare.Int: "i", compare.UInt: "I", compare.Long: "l", compare.ULong: "L",
	compare.Half: "h", compare.Float: "f", compare.Double: "d"}

func layoutOf(t compare.Type) (text string, size int64) {
	for _, kind := range t {
		text += letters[kind]
	}
	return cmp.Or(text, "C"), int64(max(t.Size(), 1))
}

// literal returns a scalar's value as C, or "" if no literal gives exactly those bytes.
func literal(typeName string, data []byte) string {
	t := compare.Named(typeName)
	if len(t) != 1 || t[0].String() != typeName || t.Size() != len(data) {
		return ""
	}
	text := t[0].Format(data)
	switch {
	case t[0] == compare.Half || slices.Contains([]string{"NaN", "+Inf", "-Inf", fmt.Sprint(int64(math.MinInt64))}, text):
		return ""
	case strings.HasPrefix(typeName, "u"):
		return text + "u"
	case t.Floating() && !strings.ContainsAny(text, ".e"):
		text += ".0"
	}
	if t[0] == compare.Float {
		text += "f"
	}
	return text
}
