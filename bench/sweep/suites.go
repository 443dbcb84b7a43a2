package main

import (
	"io/fs"
	"log"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// test is one run of a suite's program.
type test struct {
	name    string
	command []string
	env     []string
	// It passes if it exits with 0 and prints pass. It may print skip instead of running, and still do both.
	pass, skip string
	// limit, if set, is how long it may take untraced.
	limit time.Duration
}

func (t test) passed(e ending) bool {
	output := e.stdout + e.stderr
	return e.status == 0 && strings.Contains(output, t.pass) && (t.skip == "" || !strings.Contains(output, t.skip))
}

func piglitTests(root string) []test {
	root, err := filepath.Abs(root)
	check(err)
	var tests []test
	tester := filepath.Join(root, "bin/cl-program-tester")
	add := func(name string, command ...string) {
		tests = append(tests, test{name: name, command: command, pass: `PIGLIT: {"result": "pass" }`})
	}
	for _, pattern := range []string{"cl-api-*", "cl-custom-*", "cl-program-*"} {
		programs, err := filepath.Glob(filepath.Join(root, "bin", pattern))
		check(err)
		for _, program := range programs {
			if program != tester {
				add(filepath.Base(program), program)
			}
		}
	}
	folder := filepath.Join(root, "tests/cl/program")
	check(filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(path); ext == ".cl" || ext == ".program_test" {
			add(strings.TrimPrefix(path, folder+"/"), tester, path)
		}
		return err
	}))
	return tests
}

func ctsTests(root string, khrQueue []string) []test {
	root, err := filepath.Abs(root)
	check(err)
	var tests []test
	for _, group := range []string{"api", "buffers", "events", "profiling", "SVM"} {
		name := "test_" + strings.ToLower(group)
		program := filepath.Join(root, "test_conformance", group, name)
		list, err := exec.Command(program, "--list").Output()
		if err != nil {
			log.Fatalf("%s --list: %v; name the suite's build folder", program, err)
		}
		for _, subtest := range strings.Fields(string(list)) {
			t := test{name: name + "/" + subtest, command: []string{program, subtest}, pass: subtest + " passed", limit: 10 * time.Second}
			if strings.HasPrefix(subtest, "queue_properties") {
				t.env, t.skip = khrQueue, "cl_khr_create_command_queue is not supported"
			}
			tests = append(tests, t)
		}
	}
	return tests
}
