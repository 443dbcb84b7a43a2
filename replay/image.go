package replay

import (
	"encoding/binary"
	"errors"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/compare"
)

// image is the geometry of an image.
type image struct {
	imageType            uint64
	extent               [3]uint64 // as a command's region gives it
	rowPitch, slicePitch uint64    // in its storage, or as given at its creation; 0 for no padding
	pixelSize            uint64    // 0 if the format is unknown
	element              *element
}

var channelCounts = map[uint32]uint64{api.CL_R: 1, api.CL_A: 1, api.CL_INTENSITY: 1, api.CL_LUMINANCE: 1, api.CL_DEPTH: 1,
	api.CL_RG: 2, api.CL_RA: 2, api.CL_Rx: 2, api.CL_RGB: 3, api.CL_RGx: 3, api.CL_sRGB: 3,
	api.CL_RGBA: 4, api.CL_BGRA: 4, api.CL_ARGB: 4, api.CL_ABGR: 4, api.CL_RGBx: 4, api.CL_sRGBx: 4, api.CL_sRGBA: 4, api.CL_sBGRA: 4}

var channelKinds = map[uint32]compare.Kind{api.CL_SNORM_INT8: compare.Char, api.CL_SNORM_INT16: compare.Short,
	api.CL_UNORM_INT8: compare.UChar, api.CL_UNORM_INT16: compare.UShort,
	api.CL_SIGNED_INT8: compare.Char, api.CL_SIGNED_INT16: compare.Short, api.CL_SIGNED_INT32: compare.Int,
	api.CL_UNSIGNED_INT8: compare.UChar, api.CL_UNSIGNED_INT16: compare.UShort, api.CL_UNSIGNED_INT32: compare.UInt,
	api.CL_HALF_FLOAT: compare.Half, api.CL_FLOAT: compare.Float}

// packedKinds are the channel types that hold a whole pixel.
var packedKinds = map[uint32]compare.Kind{api.CL_UNORM_SHORT_565: compare.UShort, api.CL_UNORM_SHORT_555: compare.UShort,
	api.CL_UNORM_INT_101010: compare.UInt, api.CL_UNORM_INT_101010_2: compare.UInt}

// describeImage returns the image that a call creates.
func describeImage(c *trace.Call) *image {
	desc := c.Arg("desc")
	m := &image{imageType: desc.At(api.DescType), extent: [3]uint64{desc.At(api.DescWidth), 1, 1},
		rowPitch: desc.At(api.DescRowPitch), slicePitch: desc.At(api.DescSlicePitch)}
	// Programs leave garbage in the fields that the image's type does not use.
	switch m.imageType {
	case api.CL_MEM_OBJECT_IMAGE1D_ARRAY:
		m.extent[1] = desc.At(api.DescArraySize)
	case api.CL_MEM_OBJECT_IMAGE2D:
		m.extent[1], m.slicePitch = desc.At(api.DescHeight), 0
	case api.CL_MEM_OBJECT_IMAGE2D_ARRAY:
		m.extent[1], m.extent[2] = desc.At(api.DescHeight), desc.At(api.DescArraySize)
	case api.CL_MEM_OBJECT_IMAGE3D:
		m.extent[1], m.extent[2] = desc.At(api.DescHeight), desc.At(api.DescDepth)
	default:
		m.slicePitch = 0
	}
	if c.Func.Param("desc") < 0 {
		m = &image{imageType: api.CL_MEM_OBJECT_IMAGE2D, extent: [3]uint64{c.Arg("width").Word, c.Arg("height").Word, 1},
			rowPitch: c.Arg("row_pitch").Word, slicePitch: c.Arg("slice_pitch").Word}
		if c.Func.ID == api.ClCreateImage3D {
			m.imageType, m.extent[2] = api.CL_MEM_OBJECT_IMAGE3D, c.Arg("depth").Word
		}
	}
	format := c.Arg("format").At(0)
	kind, packed := packedKinds[uint32(format>>32)]
	if packed {
		m.pixelSize = uint64(kind.Size())
	} else if kind = channelKinds[uint32(format>>32)]; kind != compare.Byte {
		m.pixelSize = uint64(kind.Size()) * channelCounts[uint32(format)]
	}
	m.element = &element{layout: compare.Type{kind}, known: true, lanes: int(m.pixelSize) / kind.Size()}
	return m
}

// shapeOf returns how a region of the image lies at the given pitches. The second coordinate of a 1D
// array counts slices.
func (m *image) shapeOf(extent [3]uint64, rowPitch, slicePitch uint64) trace.Shape {
	if m.imageType == api.CL_MEM_OBJECT_IMAGE1D_ARRAY {
		extent[1], extent[2] = extent[2], extent[1]
	}
	return pitched(extent[0]*m.pixelSize, extent[1], extent[2], rowPitch, slicePitch)
}

func (m *image) shape() trace.Shape { return m.shapeOf(m.extent, m.rowPitch, m.slicePitch) }

func triple(a trace.Arg) [3]uint64 { return [3]uint64{a.At(0), a.At(1), a.At(2)} }

// locate returns where a region lies in the image's storage. One outside the image fits nowhere.
func (m *image) locate(origin, extent trace.Arg) (offset uint64, s trace.Shape) {
	for i, limit := range m.extent {
		if origin.At(i) > limit || extent.At(i) > limit-origin.At(i) {
			return ^uint64(0), trace.Shape{}
		}
	}
	whole := m.shape()
	corner := m.shapeOf(triple(origin), 1, 1)
	return corner.RowBytes + corner.Rows*whole.RowPitch + corner.Slices*whole.SlicePitch, m.shapeOf(triple(extent), whole.RowPitch, whole.SlicePitch)
}

// bindImage readies the creation of an image, and returns the memory object whose storage it shares.
// Images that have storage of their own get their contents without padding.
func (e *engine) bindImage(c *call, m *memory) (under *memory, err error) {
	m.image = describeImage(c.Call)
	if m.image.pixelSize == 0 {
		return nil, errors.New("this release of cltape does not know the image's format")
	}
	var desc []byte
	if c.fn.Param("desc") >= 0 && c.word("desc") != 0 {
		desc = cl.At(c.word("desc"), uint64(api.ImageDesc.Size()))
		if c.Arg("desc").At(api.DescLevelsAndSamples) > 1 && c.Status == 0 {
			return nil, errors.New("images with mipmaps or several samples cannot be replayed") // older traces' summaries do not say so
		}
		var handle uint64
		if under, _ = e.objects.get(trace.Object(c.Arg("desc").At(api.DescMem))).(*memory); under != nil {
			handle = under.handle
		}
		binary.LittleEndian.PutUint64(desc[8*api.DescMem:], handle)
	}
	shares := e.allocations.find(c.Arg("host_ptr").Word) != nil && len(c.memory) == 0
	switch {
	case under != nil && under.image != nil:
		m.image.rowPitch, m.image.slicePitch = under.image.rowPitch, under.image.slicePitch
	case under == nil && !shares && c.Status == 0:
		m.image.rowPitch, m.image.slicePitch = 0, 0
		c.set("row_pitch", 0)
		c.set("slice_pitch", 0)
		if desc != nil {
			clear(desc[8*api.DescRowPitch : 8*api.DescLevelsAndSamples])
		}
	}
	shape := m.image.shape()
	m.size = shape.Span()
	if !fits(0, shape, trace.MaxBlob) || m.image.extent[0] > trace.MaxBlob || under != nil && (under.storage == nil || m.size > under.size) {
		return nil, errOutside
	}
	return under, nil
}
