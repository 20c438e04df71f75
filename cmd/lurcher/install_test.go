package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestInstallations installs from a clone, the tarball and the Debian package,
// removes the checkout, and runs the main job with each.
func TestInstallations(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	shell := func(t *testing.T, script string, env ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
		text, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		return string(text)
	}
	shell(t, `
		mkdir origin tarball
		tar -C "$CHECKOUT" --exclude=./.git --exclude=./bin --exclude=./dist -c . | tar -C origin --no-same-owner -x
		git -C origin init -q
		git -C origin add .
		git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm test
		git clone -q "file://$PWD/origin" clone
		make -C clone install package PREFIX="$PWD/made here" VERSION=7.8.9
		cp -R "made here" removed
		make -C clone uninstall PREFIX="$PWD/removed"
		test -z "$(find removed ! -type d)"
		tar -C tarball --strip-components=1 -xf clone/dist/*.tar.gz
		dpkg-deb -R clone/dist/*.deb deb
		rm -rf origin clone`, "CHECKOUT="+checkout)

	depends := shell(t, "grep ^Depends: deb/DEBIAN/control")
	for _, name := range []string{"clang-19", "llvm-19", "libclang-rt-19-dev", "libz3-4"} {
		if !strings.Contains(depends, " "+name) {
			t.Errorf("%s lacks %s", depends, name)
		}
	}
	for _, prefix := range []string{"made here", "tarball", "deb/usr"} {
		t.Run(prefix, func(t *testing.T) {
			text := shell(t, `
				PATH=$PREFIX/bin:$PATH demo=$PREFIX/share/doc/lurcher/examples/demo
				cd "$WORK"
				cp "$demo/bundle.c" .
				lurcher version | grep '^lurcher 7.8.9 '
				lurcher-c++ --version | grep clang
				lurcher-cc -O2 bundle.c -o bundle
				lurcher fuzz --no-mutate --fail-on none -j 1 -i "$demo/seeds" -o out -- ./bundle @@
				lurcher findings out`,
				"PREFIX="+filepath.Join(dir, prefix), "WORK="+t.TempDir(), "LURCHER_CACHE="+filepath.Join(dir, "cache"))
			if !strings.Contains(text, "bundle.c:22:37") {
				t.Errorf("the demo's overflow was not found:\n%s", text)
			}
		})
	}
}
