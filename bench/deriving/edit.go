package deriving

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/debian"
	"lurcher/bench/figure"
	"lurcher/bench/process"
	"lurcher/bench/suite"
)

// edited is a project that is derived, changed in one line, and derived again. Its scripts run in a copy of its sources.
type edited struct {
	name, source string
	// build makes ./program, and is run again after edit. That adds a line with a branch and a check.
	configure, build, edit string
}

var editedProjects = []edited{{
	name: "yaml-cpp", source: "yaml-cpp",
	configure: `cat >src/harness.cpp <<'END'
#include <yaml-cpp/yaml.h>
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    for (const YAML::Node &node : YAML::LoadAll(std::string(data, size))) {
      YAML::Emitter out;
      out << node;
    }
  } catch (const YAML::Exception &) {
  }
  return 0;
}
END`,
	build: `make -f /dev/null -j "$(nproc)" CXXFLAGS='-O2 -w -Iinclude' $(ls src/*.cpp | sed 's/cpp$/o/'); $CXX -fsanitize=fuzzer src/*.o -o program`,
	edit:  `sed -i '/^void Scanner::ScanAnchorOrAlias/a if (INPUT.column() * 3 == 100002) return;' src/scantoken.cpp`,
}, {
	name: "objdump", source: "binutils",
	configure: `mkdir build; cd build; ../configure --disable-nls --disable-shared --disable-werror --disable-plugins --disable-libctf \
		--disable-gdb --disable-gas --disable-ld --disable-gold --disable-gprof --disable-gprofng --disable-dependency-tracking \
		--without-zstd --without-debuginfod --without-msgpack CFLAGS=-O2
		make -j "$(nproc)" MAKEINFO=true all-libiberty all-zlib all-libsframe all-bfd all-opcodes configure-binutils`,
	build: `make -j "$(nproc)" MAKEINFO=true -C build/binutils objdump; cp build/binutils/objdump program`,
	edit:  `sed -i '/^dump_symbols (/,/^{/s/^{/{\nif (symcount * 3 == 100002) return;/' binutils/objdump.c`,
}}

// measureEdits prints the time of each project's first and second derivation.
func measureEdits(ctx context.Context, b *suite.Builder, lurcher string, names []string) error {
	projects, err := suite.SelectNamed("project", editedProjects, func(p edited) string { return p.name }, names)
	if err != nil {
		return err
	}
	table := figure.NewTable("Project", "First: wall, s", "CPU, s", "After the edit: wall, s", "CPU, s", "Wall, share of the first")
	for _, project := range projects {
		source, err := debian.Patched.Fetch(ctx, b.Folder, project.source)
		if err != nil {
			return err
		}
		var walls, cpus [2]time.Duration
		measure := func(dir string) error {
			env := []string{"SOURCE=" + source, "LURCHER=" + lurcher, "CC=" + lurcher + " cc", "CXX=" + lurcher + " c++"}
			for i, script := range []string{compileRuntime + `cp -a "$SOURCE/." .; (` + project.configure + "\n)", project.edit} {
				process.Progress("building and deriving %s", project.name)
				if err := process.Script(ctx, script+"\n"+project.build, dir, filepath.Join(dir, "log"), env); err != nil {
					return err
				}
				command := exec.CommandContext(ctx, lurcher, "build", "./program", "-o", "derived")
				if walls[i], cpus[i], err = timed(command, dir); err != nil {
					return err
				}
			}
			return nil
		}
		if err := withoutDerived(b, func() error { return cache.WithScratch(measure) }); err != nil {
			return err
		}
		table.Add(project.name, seconds(walls[0]), seconds(cpus[0]), seconds(walls[1]), seconds(cpus[1]),
			fmt.Sprintf("%.2f", walls[1].Seconds()/walls[0].Seconds()))
	}
	table.Print(os.Stdout)
	return nil
}

// compileRuntime has the runtime's parts for C++ compiled too, as they are once for each machine.
const compileRuntime = `echo 'extern "C" int LLVMFuzzerTestOneInput(const char *, long) { return 0; }' >empty.cc
$CXX -fsanitize=fuzzer empty.cc -o empty; "$LURCHER" build ./empty -o empty.derived
`

func timed(command *exec.Cmd, dir string) (wall, cpu time.Duration, err error) {
	start := time.Now()
	command.Dir = dir
	if _, err := process.Output(command); err != nil {
		return 0, 0, err
	}
	return time.Since(start), command.ProcessState.UserTime() + command.ProcessState.SystemTime(), nil
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()) }
