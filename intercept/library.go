package intercept

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

//go:embed shim
var shimSource embed.FS

const (
	libraryName = "libcltape.so"
	// recorderLink lies beside the library and leads to the cltape that a bare preload starts.
	recorderLink = "recorder"
)

var compilerFlags = []string{"-O2", "-fPIC", "-fvisibility=hidden", "-pthread"}

// shimKey identifies the shim's source, and with it the protocol.
var shimKey = sync.OnceValue(func() string {
	hash := xxh3.New()
	hash.WriteString(strings.Join(compilerFlags, " "))
	entries, _ := shimSource.ReadDir("shim")
	for _, entry := range entries {
		text, _ := shimSource.ReadFile("shim/" + entry.Name())
		hash.Write(text)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
})

// Library returns the path of the shim: the one that a package installed beside this program, or else
// one compiled into the user's cache on first use.
func Library() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	dir := installedDir(filepath.Join(self, "../.."))
	installed, err := os.ReadFile(filepath.Join(dir, libraryName))
	if err == nil && preloadable(dir) {
		return filepath.Join(dir, libraryName), nil
	}
	if dir, err = cacheDir(); err != nil {
		return "", err
	}
	library, link := filepath.Join(dir, libraryName), filepath.Join(dir, recorderLink)
	if target, _ := os.Readlink(link); target == self && exists(library) {
		return library, nil
	}

	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	// The lock only saves work: where it does not hold, the renames still keep the files whole.
	_ = unix.Flock(int(lock.Fd()), unix.LOCK_EX)
	scratch, err := os.MkdirTemp(dir, "new")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if made := filepath.Join(scratch, libraryName); !exists(library) {
		if installed != nil {
			err = os.WriteFile(made, installed, 0o755)
		} else {
			err = Compile(made)
		}
		if err != nil {
			return "", err
		}
		if err := os.Rename(made, library); err != nil {
			return "", err
		}
	}
	made := filepath.Join(scratch, recorderLink)
	return library, cmp.Or(os.Symlink(self, made), os.Rename(made, link))
}

func installedDir(prefix string) string { return filepath.Join(prefix, "lib/cltape", shimKey()) }

// Install compiles the shim to where Library finds it, for a cltape at bin/cltape under the same prefix.
func Install(prefix string) error {
	dir := installedDir(prefix)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return cmp.Or(Compile(filepath.Join(dir, libraryName)), os.Symlink("../../../bin/cltape", filepath.Join(dir, recorderLink)))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// preloadable reports whether LD_PRELOAD, which has no quoting, can name a file in dir.
func preloadable(dir string) bool { return !strings.ContainsAny(dir, " :\t\n$") }

// cacheDir returns a folder for this shim that only the user can write, and whose files can be run.
func cacheDir() (string, error) {
	candidates := []string{filepath.Join(os.TempDir(), fmt.Sprint("cltape-", os.Geteuid())), fmt.Sprint("/tmp/cltape-", os.Geteuid())}
	if cache, err := os.UserCacheDir(); err == nil {
		candidates = append([]string{filepath.Join(cache, "cltape")}, candidates...)
	}
	var problems []error
	for _, root := range candidates {
		dir := filepath.Join(root, shimKey()+"-"+runtime.GOARCH)
		err := prepareCache(root, dir)
		if err == nil {
			return filepath.Abs(dir)
		}
		problems = append(problems, err)
	}
	return "", fmt.Errorf("found no folder for the shim; set XDG_CACHE_HOME to one that you can write:\n%w", errors.Join(problems...))
}

func prepareCache(root, dir string) error {
	if !preloadable(dir) {
		return fmt.Errorf("%s has a character that LD_PRELOAD cannot take", root)
	}
	if err := os.MkdirAll(root, 0o700); err != nil {
		return err
	}
	if info, err := os.Lstat(root); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.IsDir() && info.Mode()&0o022 != 0 {
		return fmt.Errorf("%s is not yours alone", root)
	}
	var mount unix.Statfs_t
	if unix.Statfs(root, &mount) == nil && mount.Flags&unix.ST_NOEXEC != 0 {
		return fmt.Errorf("%s is mounted noexec", root)
	}
	return cmp.Or(os.MkdirAll(dir, 0o700), unix.Access(dir, unix.W_OK))
}

// Compile builds the shim as the file library, with $CC or cc and any extra flags.
func Compile(library string, extra ...string) error {
	compiler := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))
	if _, err := exec.LookPath(compiler[0]); err != nil {
		return fmt.Errorf("the shim is compiled on first use, and there is no C compiler (%s); install gcc, set CC, or use a cltape package, which has it prebuilt", compiler[0])
	}
	library, err := filepath.Abs(library)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(library), "source")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	source, _ := fs.Sub(shimSource, "shim")
	if err := os.CopyFS(dir, source); err != nil {
		return err
	}
	run := func(args ...string) error {
		cmd := exec.Command(compiler[0], append(append(append(compiler[1:len(compiler):len(compiler)], compilerFlags...), extra...), args...)...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s cannot compile the shim (%w); set CC to a working gcc or clang:\n%s", compiler[0], err, bytes.TrimSpace(output))
		}
		return nil
	}
	var compiling errgroup.Group
	compiling.SetLimit(runtime.NumCPU())
	link := []string{"-shared", "-o", library}
	names, _ := fs.Glob(source, "*.c")
	for i := range names {
		name := names[len(names)-1-i] // the wrappers take longest, so they start first
		link = append(link, strings.TrimSuffix(name, "c")+"o")
		compiling.Go(func() error { return run("-c", `-DSHIM_KEY="`+shimKey()+`"`, name) })
	}
	if err := compiling.Wait(); err != nil {
		return err
	}
	// The shim stays when a loader drops its layers: exit handlers and callbacks point into it.
	return run(append(link, "-Wl,-z,nodelete", "-Wl,-Bsymbolic", "-ldl")...)
}
