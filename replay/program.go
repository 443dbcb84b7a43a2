package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cltape/cltape/replay/internal/cl"
	"github.com/cltape/cltape/replay/internal/spirv"
	"github.com/cltape/cltape/trace"
	"github.com/cltape/cltape/trace/api"
	"github.com/cltape/cltape/trace/include"
	"github.com/cltape/cltape/trace/sources"
)

type program struct {
	object
	*trace.Program
	// substituted says that it came from a binary, and is built from its Units when needed. Until then it
	// has no handle.
	substituted bool
	code        []byte        // the source or IL that the handle was made from
	constants   []*trace.Call // that specialize it
	signatures  map[string]*signature
	elements    map[string]*element
	declared    map[string][]spirv.Param // the kernels of its IL, once read
}

func init() {
	handle((*engine).createProgram, api.ClCreateProgramWithSource, api.ClCreateProgramWithIL, api.ClCreateProgramWithILKHR,
		api.ClCreateProgramWithBinary, api.ClCreateProgramWithBuiltInKernels)
	handle((*engine).specialize, api.ClSetProgramSpecializationConstant)
	handle((*engine).onBuild, api.ClBuildProgram, api.ClCompileProgram)
	handle((*engine).onLink, api.ClLinkProgram)
}

// followProgram keeps track of the sources behind programs and binaries.
func (e *engine) followProgram(c *call) {
	for i := range c.memory {
		e.programs.Add(&c.memory[i])
	}
	for i := range c.includes {
		e.programs.Add(&c.includes[i])
	}
	e.programs.AddCall(c.Call)
}

func (e *engine) addProgram(c *call) *program {
	p := &program{object: c.made(c.objects[0]), Program: cmp.Or(e.programs.Get(trace.Object(c.Result)), new(trace.Program))}
	e.objects.add(trace.Object(c.Result), p)
	return p
}

func (e *engine) createProgram(c *call) (err error) {
	if c.Status != 0 || c.Result == 0 {
		return nil // the trace lacks what it was given
	}
	x, units := c.objects[0].(*context), e.programs.Get(trace.Object(c.Result)).Units
	handles, positions := e.deviceHandles(c.Arg("devices").Words())
	c.setDevices(handles)
	var code []byte
	switch {
	case c.fn.ID == api.ClCreateProgramWithBuiltInKernels:
		err = e.invoke(c)
	case c.fn.ID != api.ClCreateProgramWithBinary:
		if code, err = e.file.LoadBlob(units[0].Code); err == nil {
			c.result, err = x.newProgram(code, units[0].IL)
		}
	case len(units) > 0 && (!e.target.sameDriver || e.job.altered()):
		e.adapt("vendor binaries are replaced by the source they came from")
		c.result = 0
		e.addProgram(c).substituted = true
		return nil
	default:
		err = e.loadBinaries(c, positions)
	}
	if err == nil {
		e.addProgram(c).code = code
	}
	return err
}

func (e *engine) loadBinaries(c *call, positions []int) error {
	if !e.target.sameVendor {
		return errMalformed // the worker has refused any trace that truly needs this
	}
	if e.job.altered() {
		e.remark("a program that came from a vendor binary keeps its kernels as they were; record with --portable to get its source")
	}
	var pointers, sizes []uint64
	for _, position := range positions {
		i := slices.IndexFunc(c.memory, func(m trace.Memory) bool { return m.Address == uint64(position) })
		if i < 0 {
			return errUnread
		}
		binary, err := e.file.LoadBlob(c.memory[i].Blob)
		if err != nil {
			return err
		}
		pointers, sizes = append(pointers, cl.Temp(binary)), append(sizes, uint64(len(binary)))
	}
	c.set("binaries", cl.List(pointers...))
	c.set("lengths", cl.List(sizes...))
	status := c.try()
	if status != 0 && !e.target.sameDriver {
		return fmt.Errorf("this driver refuses the recorded binary (%w), and the trace lacks its source; record again with --portable", cl.Status(status))
	}
	return e.settle(c, status)
}

func (x *context) newProgram(code []byte, isIL bool) (uint64, error) {
	if !isIL {
		return x.platform.Make(api.ClCreateProgramWithSource, x.handle, 1, cl.List(cl.Temp(code)), cl.List(uint64(len(code))))
	}
	create := api.ClCreateProgramWithIL
	if !x.device.offers(api.Funcs[create]) {
		create = api.ClCreateProgramWithILKHR
	}
	handle, err := x.platform.Make(create, x.handle, cl.Temp(code), uint64(len(code)))
	if err != nil {
		err = fmt.Errorf("%s does not take the program's SPIR-V: %w", x.device, err)
	}
	return handle, err
}

func (e *engine) specialize(c *call) error {
	p := c.objects[0].(*program)
	if p.substituted {
		return nil
	}
	err := e.invoke(c)
	if err == nil {
		p.constants = append(p.constants, c.Clone())
	}
	return err
}

func (e *engine) onBuild(c *call) (err error) {
	p := c.objects[0].(*program)
	if c.Status != 0 && (p.substituted || !buildFailed(c.Status)) {
		return nil // it was refused for arguments that the replay does not pass on
	}
	if p.substituted {
		return e.realize(p)
	}
	// Recorded devices that share one here need one build, and a program with kernels takes no other.
	if p.holds > 0 && !e.target.same {
		return nil
	}
	devices, _ := e.deviceHandles(c.Arg("devices").Words())
	p.signatures, p.elements = nil, nil
	if p.FromBinary || p.Linked || len(p.Units) == 0 {
		defer e.watch.allow(buildTime)()
		c.setDevices(devices)
		c.set("options", cl.Text(e.adaptOptions(p.Options)))
		err = e.buildFailure(contextOf(p), p.handle, cl.Check(c.try()))
	} else {
		if unit := p.Units[0]; unit.IL {
			e.constants[unit.Code.Key()] = p.constants
		}
		err = e.build(contextOf(p), p, p.Units[0], building{function: c.fn.ID, devices: devices})
	}
	return e.settleBuild(c, err)
}

func buildFailed(status int32) bool {
	return status == api.CL_BUILD_PROGRAM_FAILURE || status == api.CL_COMPILE_PROGRAM_FAILURE || status == api.CL_LINK_PROGRAM_FAILURE
}

// settleBuild is settle for a build, whose failure is an error with a log where the recorded one succeeded.
func (e *engine) settleBuild(c *call, err error) error {
	var status cl.Status
	if err != nil && (c.Status == 0 || !errors.As(err, &status)) {
		return err
	}
	return e.settle(c, int32(status))
}

// building is how to build a unit.
type building struct {
	function api.ID   // clBuildProgram or clCompileProgram
	devices  []uint64 // none for all
	suffix   string   // added to the source, with warnings off
}

// build builds a unit into p. It gives p a new handle if it has none for the code as the compiler must see it.
func (e *engine) build(x *context, p *program, unit *trace.Unit, how building) (err error) {
	b, err := e.loadUnit(unit)
	if err != nil {
		return err
	}
	if how.suffix != "" {
		b.Source = append(bytes.TrimRight(b.Source, "\x00"), how.suffix...)
		b.Options = strings.ReplaceAll(b.Options, "-Werror", "") + " -w"
	}
	if p.handle == 0 || !bytes.Equal(p.code, b.Source) {
		if p.handle != 0 {
			_ = x.platform.Do(api.ClReleaseProgram, p.handle)
		}
		if p.handle, err = x.newProgram(b.Source, unit.IL); err != nil {
			return err
		}
		p.code = b.Source
		for _, c := range e.constants[unit.Code.Key()] {
			value := c.Arg("spec_value").Data
			_ = x.platform.Do(c.Func.ID, p.handle, c.Arg("spec_id").Word, uint64(len(value)), cl.Temp(value)) // it took them before
		}
	}
	args := []uint64{p.handle, uint64(len(how.devices)), cl.List(how.devices...), 0}
	if how.function == api.ClCompileProgram {
		var headers, names []uint64
		for _, h := range b.Headers {
			header, err := x.newProgram(h.Source, false)
			if err != nil {
				return err
			}
			defer x.platform.Do(api.ClReleaseProgram, header)
			headers, names = append(headers, header), append(names, cl.Text(h.Name))
		}
		args = append(args, uint64(len(headers)), cl.List(headers...), cl.List(names...))
	}
	defer e.watch.allow(buildTime)()
	for _, options := range e.optionsToTry(x.device, b.Options, unit.IL) {
		args[3] = cl.Text(options.text)
		failure := e.buildFailure(x, p.handle, x.platform.Do(how.function, args...))
		if failure == nil {
			if options.adaptation != "" {
				e.adapt("%s", options.adaptation)
			}
			return nil
		}
		err = cmp.Or(err, failure)
	}
	return err
}

// loadUnit returns a unit's code, with its includes unpacked.
func (e *engine) loadUnit(unit *trace.Unit) (b include.Build, err error) {
	b.Options = unit.Options
	texts := sources.Edited{File: e.file, Edits: e.job.Edits}
	if b.Source, err = texts.LoadBlob(unit.Code); err != nil || unit.IL {
		return b, err
	}
	for _, h := range unit.Headers {
		name, nameErr := e.file.LoadBlob(h.Name)
		source, sourceErr := texts.LoadBlob(h.Code)
		if err := cmp.Or(nameErr, sourceErr); err != nil {
			return b, err
		}
		b.Headers = append(b.Headers, include.Header{Name: trace.Text(name), Source: source})
	}
	if len(unit.Includes) > 0 {
		e.adapt("included files come from the trace")
	}
	return include.Unpack(e.job.Scratch, texts, unit.Includes, b)
}

// buildFailure adds the log to a build's error.
func (e *engine) buildFailure(x *context, handle uint64, err error) error {
	if err == nil {
		return nil
	}
	log := ""
	for i := 0; i < len(x.devices) && log == "" && handle != 0; i++ {
		log = strings.TrimSpace(x.platform.String(api.ClGetProgramBuildInfo, handle, x.devices[i], api.CL_PROGRAM_BUILD_LOG))
	}
	return fmt.Errorf("the program does not build on %s: %w\n%s", x.device, err, cmp.Or(log, "(the driver gave no log)"))
}

// realize builds a program that stands in for a binary, unless that is done.
func (e *engine) realize(p *program) (err error) {
	if p.handle == 0 {
		p.handle, err = e.construct(contextOf(p), p.Units, "")
	}
	return err
}

// construct returns a new executable made of units. The suffix goes after the first one's source.
func (e *engine) construct(x *context, units []*trace.Unit, suffix string) (uint64, error) {
	if len(units) == 1 && len(units[0].Headers) == 0 {
		var p program
		err := e.build(x, &p, units[0], building{function: api.ClBuildProgram, suffix: suffix})
		return p.handle, err
	}
	parts, err := e.compile(x, units, suffix)
	defer x.releasePrograms(parts)
	if err != nil {
		return 0, err
	}
	return e.link(x, nil, "", parts)
}

func (e *engine) compile(x *context, units []*trace.Unit, suffix string) (handles []uint64, err error) {
	for _, unit := range units {
		var p program
		if err := e.build(x, &p, unit, building{function: api.ClCompileProgram, suffix: suffix}); err != nil {
			return handles, err
		}
		handles, suffix = append(handles, p.handle), ""
	}
	return handles, nil
}

func (x *context) releasePrograms(handles []uint64) {
	for _, handle := range handles {
		_ = x.platform.Do(api.ClReleaseProgram, handle)
	}
}

func (e *engine) link(x *context, devices []uint64, options string, parts []uint64) (uint64, error) {
	defer e.watch.allow(buildTime)()
	var text uint64 // PoCL keeps argument info only if there are no options at all
	if options != "" {
		text = cl.Text(options)
	}
	handle, err := x.platform.Make(api.ClLinkProgram, x.handle, uint64(len(devices)), cl.List(devices...), text, uint64(len(parts)), cl.List(parts...))
	return handle, e.buildFailure(x, handle, err)
}

func (e *engine) onLink(c *call) (err error) {
	if c.Status != 0 && !buildFailed(c.Status) {
		return nil
	}
	x := c.objects[0].(*context)
	var parts []uint64
	for _, id := range c.Arg("programs").Words()[:min(c.word("num_programs"), uint64(c.Arg("programs").Len()))] {
		p := e.objects.get(trace.Object(id)).(*program)
		if !p.substituted {
			parts = append(parts, p.handle)
			continue
		}
		compiled, err := e.compile(x, p.Units, "")
		defer x.releasePrograms(compiled)
		if err != nil {
			return err
		}
		parts = append(parts, compiled...)
	}
	devices, _ := e.deviceHandles(c.Arg("devices").Words())
	c.result, err = e.link(x, devices, e.adaptOptions(c.Arg("options").Text()), parts)
	if err = e.settleBuild(c, err); err == nil {
		e.addProgram(c)
	}
	return err
}
