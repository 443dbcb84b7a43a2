package intercept

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const shell = "/bin/sh"

// start starts a command as a shell would, where os/exec is stricter, and explains a failure.
func start(cmd *exec.Cmd) error {
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // the user put "." on PATH
	}
	name := cmd.Args[0]
	if cmd.Err != nil {
		return notOnPath(name)
	}
	err := cmd.Start()
	if errors.Is(err, unix.ENOEXEC) && isText(cmd.Path) {
		*cmd = exec.Cmd{Path: shell, Args: append([]string{shell, "--", cmd.Path}, cmd.Args[1:]...),
			Env: cmd.Env, Dir: cmd.Dir, Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, ExtraFiles: cmd.ExtraFiles}
		err = cmd.Start()
	}
	info, statErr := os.Stat(cmd.Path)
	switch {
	case err == nil:
		return nil
	case errors.Is(statErr, fs.ErrNotExist) || name == "":
		return missingError(name + " was not found; check its name and path")
	case errors.Is(err, fs.ErrNotExist):
		return missingError(fmt.Sprintf("cannot run %s: its interpreter %q was not found", name, interpreter(cmd.Path)))
	case errors.Is(err, unix.ENOEXEC):
		return fmt.Errorf("cannot run %s: it is not a program for this kind of machine", name)
	case statErr == nil && info.IsDir():
		return fmt.Errorf("cannot run %s: it is a folder", name)
	case statErr == nil && info.Mode()&0o111 == 0:
		return notExecutable(name)
	}
	return fmt.Errorf("cannot run %s: %w", name, err)
}

type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

func notExecutable(path string) error {
	return fmt.Errorf("cannot run %s: it is not executable; allow that with chmod +x, or name its interpreter before it", path)
}

func notOnPath(name string) error {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return notExecutable(filepath.Join(dir, name))
		}
	}
	if _, err := exec.LookPath("./" + name); err == nil {
		return missingError(fmt.Sprintf("%s was not found on PATH; for the one in this folder, write ./%[1]s", name))
	}
	return missingError(name + " was not found on PATH; check its name, or give its path")
}

// firstLine returns as much of a file's first line as Linux looks at.
func firstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head := make([]byte, 256)
	n, _ := file.Read(head)
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	return line
}

func isText(path string) bool { return !strings.Contains(firstLine(path), "\x00") }

// interpreter returns what Linux runs a file with: a script's #! program or a binary's dynamic linker.
func interpreter(path string) string {
	if command, script := strings.CutPrefix(firstLine(path), "#!"); script {
		program, _, _ := strings.Cut(strings.TrimLeft(command, " \t"), " ")
		return program
	}
	binary, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer binary.Close()
	for _, segment := range binary.Progs {
		if segment.Type == elf.PT_INTERP {
			name := make([]byte, min(segment.Filesz, unix.PathMax))
			segment.ReadAt(name, 0)
			return unix.ByteSliceToString(name)
		}
	}
	return ""
}

// WhyNothing says why a command that has run to its end left no recording.
func WhyNothing(cmd *exec.Cmd) error {
	return fmt.Errorf("nothing was recorded: %s %s", cmd.Args[0], obstacle(cmd))
}

func obstacle(cmd *exec.Cmd) string {
	if binary, err := elf.Open(cmd.Path); err == nil {
		defer binary.Close()
		libraries, _ := binary.ImportedLibraries()
		const linkerFailed = 127
		switch {
		case binary.Class == elf.ELFCLASS32:
			return "is a 32-bit program, and the shim is a 64-bit library; build it for 64 bits"
		case interpreter(cmd.Path) == "":
			return "is statically linked, so the shim cannot be loaded into it; link it dynamically"
		case privileged(cmd.Path):
			return "is setuid, setgid or has capabilities, so Linux loads no shim into it; record a plain copy of it"
		case cmd.ProcessState.ExitCode() == linkerFailed && slices.Contains(libraries, "libOpenCL.so.1"):
			return "could not load its libraries; if OpenCL is what it lacks, install the package ocl-icd-libopencl1 and a driver, such as pocl-opencl-icd"
		}
	}
	if !cmd.ProcessState.Success() {
		return fmt.Sprintf("ended (%v) before any OpenCL call; check that it runs without cltape", cmd.ProcessState)
	}
	return "made no OpenCL call. Check that it gets as far as using OpenCL, and that the machine has a driver. " +
		"If it starts the real program through sudo, ssh, a container or a cleared environment, put cltape record after that step"
}

// privileged reports whether running a file gives the process other rights than this one has.
func privileged(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	owner := info.Sys().(*syscall.Stat_t)
	capabilities, _ := unix.Getxattr(path, "security.capability", nil)
	return info.Mode()&fs.ModeSetuid != 0 && int(owner.Uid) != os.Getuid() ||
		info.Mode()&fs.ModeSetgid != 0 && int(owner.Gid) != os.Getgid() ||
		capabilities > 0 && os.Getuid() != 0
}
