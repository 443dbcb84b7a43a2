package intercept

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/cltape/cltape/trace"
	"golang.org/x/sys/unix"
)

// runtimeVariables are the only environment variables that a trace keeps: those that select a runtime.
var runtimeVariables = []string{"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "POCL_DEVICES",
	"RUSTICL_ENABLE", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}

// rankVariables are where launchers put a process's rank. MPI's come first, as mpirun may run under Slurm.
var rankVariables = []string{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID", "SLURM_PROCID"}

// process is a process being recorded.
type process struct {
	header  trace.Header
	options Options
	runDir  string // where its run began, which a relative output is relative to
}

// maxGreeting is above what Linux lets an environment hold.
const maxGreeting = 16 << 20

// meet reads the shim's greeting.
func meet(conn *net.UnixConn, start time.Time) (*process, error) {
	pid, err := peer(conn)
	if err != nil {
		return nil, err
	}
	greeting, err := io.ReadAll(io.LimitReader(conn, maxGreeting))
	if err != nil {
		return nil, err
	}
	key, environment, _ := strings.Cut(string(greeting), "\x00")
	if key != shimKey() {
		return nil, errors.New("the preloaded shim is from another release of cltape; preload the one that `cltape shim` prints")
	}
	env := map[string]string{}
	for entry := range strings.SplitSeq(environment, "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = cmp.Or(env[name], value)
	}
	p := &process{}
	if err := p.options.ApplyEnv(p.options.Flags(), func(name string) string { return env[name] }); err != nil {
		return nil, err
	}

	h, o := &p.header, p.options
	*h = trace.Header{Release: trace.Release(), PID: pid, Start: start, Env: map[string]string{},
		Timing: o.Timing, TimingFrom: o.TimingFrom, TimingFor: o.TimingFor, NoData: o.NoData, Stacks: o.Stacks, Portable: o.Portable, Origin: o.Origin}
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	h.Command = strings.Split(strings.TrimSuffix(string(command), "\x00"), "\x00")
	h.Dir = p.dir()
	h.Host, _ = os.Hostname()
	h.Run, p.runDir, _ = strings.Cut(env["CLTAPE_RUN"], ":")
	p.runDir = cmp.Or(p.runDir, h.Dir)
	for _, name := range rankVariables {
		h.Rank = cmp.Or(h.Rank, env[name])
	}
	for _, name := range runtimeVariables {
		if value, set := env[name]; set {
			h.Env[name] = value
		}
	}
	return p, nil
}

// dir returns the process's working folder now.
func (p *process) dir() string {
	dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", p.header.PID))
	return dir
}

// peer returns the process at the other end, which must be the user's own: it chooses the file to write.
func peer(conn *net.UnixConn) (pid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var who *unix.Ucred
	if controlErr := raw.Control(func(fd uintptr) { who, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) }); cmp.Or(controlErr, err) != nil {
		return 0, cmp.Or(controlErr, err)
	}
	if int(who.Uid) != os.Geteuid() {
		return 0, fmt.Errorf("process %d belongs to another user and is not recorded", who.Pid)
	}
	return int(who.Pid), nil
}

// await returns when the process or ctx has ended.
func (p *process) await(ctx context.Context) {
	pid := p.header.PID
	if fd, err := unix.PidfdOpen(pid, 0); err == nil {
		unix.SetNonblock(fd, true)
		file := os.NewFile(uintptr(fd), "process")
		defer file.Close()
		defer context.AfterFunc(ctx, func() { file.SetReadDeadline(time.Unix(1, 0)) })()
		if raw, err := file.SyscallConn(); err == nil && raw.Read(hasEnded) == nil {
			return
		}
	}
	// Before Linux 5.3 there is only asking.
	for ctx.Err() == nil && unix.Kill(pid, 0) != unix.ESRCH {
		time.Sleep(5 * time.Millisecond)
	}
}

func hasEnded(pidfd uintptr) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
	return n > 0
}
