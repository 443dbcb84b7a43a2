package replay

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
)

// A source that names double need not use it, as most guard it with #ifdef. So what a program needs of a device's
// language is found by building it, if it names something that the recorded device had and this one lacks.

// features are the optional parts of OpenCL C. Each has the words by which a source or a compiler speaks of it.
var features = []struct {
	name       string
	extensions []string // of which any one provides it
	words      *regexp.Regexp
}{
	{"double precision (fp64)", []string{"cl_khr_fp64", "cl_amd_fp64"}, regexp.MustCompile(`\bdouble\d*\b|fp64|Float64`)},
	{"half precision (fp16)", []string{"cl_khr_fp16"}, regexp.MustCompile(`\bhalf\d*\b|fp16|Float16`)},
	{"64-bit atomics", []string{"cl_khr_int64_base_atomics"}, regexp.MustCompile(`\batom_|\batomic_u?long\b|int64_\w+_atomics|Int64Atomics`)},
	{"floating-point atomics", []string{"cl_ext_float_atomics"}, regexp.MustCompile(`\batomic_(float|double|half)\b|_Atomic\((float|double|half)\)|AtomicFloat`)},
	{"sub-groups", []string{"cl_khr_subgroups", "cl_intel_subgroups"}, regexp.MustCompile(`\b(get_\w*)?sub_group|khr_subgroup`)},
	{"Intel's sub-group functions", []string{"cl_intel_subgroups"}, regexp.MustCompile(`intel_sub_?group`)},
	{"writes to 3D images", []string{"cl_khr_3d_image_writes"}, regexp.MustCompile(`write_only\s+image3d_t|3d_image_writes`)},
	{"depth images", []string{"cl_khr_depth_images"}, regexp.MustCompile(`image2d_(array_)?depth_t`)},
}

// builtUnit is a unit that a trace builds, and the function that does.
type builtUnit struct {
	unit     *trace.Unit
	function api.ID
}

// missingFeatures returns the reasons why programs do not build on a device that are down to a feature it lacks.
func (e *engine) missingFeatures(d *device) (reasons []string) {
	var recorded []string
	for _, info := range e.plan.devices {
		recorded = append(recorded, strings.Fields(info.Text(api.CL_DEVICE_EXTENSIONS))...)
	}
	for _, f := range features {
		provides := func(extension string) bool { return slices.Contains(f.extensions, extension) }
		if !slices.ContainsFunc(recorded, provides) || slices.ContainsFunc(d.extensions, provides) {
			continue
		}
		for _, c := range e.plan.needs.units {
			if !c.unit.IL && !f.words.MatchString(c.unit.Options) && !f.words.Match(e.textOf(c.unit)) {
				continue
			}
			// A failure for any other cause is left to the replay, which shows the whole log.
			if line := complaintAbout(e.tryToBuild(d, c), f.words); line != "" {
				reasons = append(reasons, fmt.Sprintf("a program uses %s, which %s lacks: %s", f.name, d, line))
				break
			}
		}
	}
	return reasons
}

func (e *engine) tryToBuild(d *device, c builtUnit) (err error) {
	inPrivate(func() {
		x, release := e.privateContext(d)
		defer release()
		var p program
		if err = e.build(x, &p, c.unit, building{function: c.function}); p.handle != 0 {
			x.releasePrograms([]uint64{p.handle})
		}
	})
	return err
}

// complaintAbout returns the first of a failed build's errors that has some words, or "".
func complaintAbout(err error, words *regexp.Regexp) string {
	if err == nil {
		return ""
	}
	for line := range strings.Lines(err.Error()) {
		if strings.Contains(strings.ToLower(line), "error") && words.MatchString(line) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// textOf returns a unit's source with that of its headers. What cannot be read is left out.
func (e *engine) textOf(unit *trace.Unit) (text []byte) {
	blobs := []trace.Blob{unit.Code}
	for _, h := range unit.Headers {
		blobs = append(blobs, h.Code)
	}
	for _, file := range unit.Includes {
		blobs = append(blobs, file.Blob)
	}
	for _, blob := range blobs {
		part, _ := e.file.LoadBlob(blob)
		text = append(append(text, part...), '\n')
	}
	return text
}
