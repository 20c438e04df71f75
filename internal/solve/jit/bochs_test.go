//go:build bochs

package jit

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const (
	guestBase = 0x100000 // JOBS in the firmware
	jobBytes  = 40
)

// bochsConfig makes a fault end the run, where a real processor would restart.
const bochsConfig = `megs: 512
cpu: model=corei7_skylake_x, reset_on_triple_fault=0, ips=2000000000
romimage: file=firmware.bin
optramimage1: file=before.bin, address=0x100000
display_library: term
sound: driver=dummy
speaker: enabled=0
magic_break: enabled=1
panic: action=fatal
`

// guestImage is the memory of the emulated machine from guestBase on.
type guestImage []byte

func (g *guestImage) place(data []byte) (address uint64) {
	*g = append(*g, make([]byte, -len(*g)&63)...)
	address = uint64(guestBase + len(*g))
	*g = append(*g, data...)
	return address
}

// TestAVX512InBochs runs the property tests on an emulated processor, for machines that lack AVX-512.
func TestAVX512InBochs(t *testing.T) {
	var trials []*trial
	for width := 1; width <= 64; width++ {
		operatorTrials(width, func(c *trial) { trials = append(trials, c) })
	}
	for seed := range uint64(2000) {
		trials = append(trials, randomTrial(seed), guardedTrial(seed))
	}

	m := newMachine(AVX512, sharedCache)
	image := make(guestImage, (len(trials)+1)*jobBytes)
	for i, c := range trials {
		c.load(m)
		m.prepareRun(len(c.inputs))
		code, frameSize := m.generator.generate(&m.kernel)
		tables, err := binary.Append(nil, binary.LittleEndian, c.builder.words)
		if err != nil {
			t.Fatal(err)
		}
		for j, part := range [][]byte{code, m.frame[:frameSize], m.columns[:len(c.free)*Batch], tables} {
			address := image.place(part)
			binary.LittleEndian.PutUint64(image[i*jobBytes+8*j:], address)
		}
	}

	after := runBochs(t, image)
	for i, c := range trials {
		job := after[i*jobBytes:]
		c.load(m)
		copy(m.frame[:m.function.frameSize], after[binary.LittleEndian.Uint64(job[8:])-guestBase:])
		if c.verify(t, m, binary.LittleEndian.Uint64(job[32:]) != 0); t.Failed() {
			t.Fatalf("trial %d of %d", i, len(trials))
		}
	}
	t.Logf("%d kernels", len(trials))
}

func runBochs(t *testing.T, image []byte) []byte {
	t.Helper()
	dir := t.TempDir()
	firmware, err := os.ReadFile("testdata/firmware.s")
	if err != nil {
		t.Fatal(err)
	}
	// Bochs loads the image into consecutive blocks, but assigns blocks to addresses in the order of first use.
	var commands []byte
	for offset := 0; offset < len(image); offset += 64 << 10 {
		commands = fmt.Appendf(commands, "xp /1b %#x\n", guestBase+offset)
	}
	for name, content := range map[string][]byte{
		"firmware.s": firmware,
		"before.bin": image,
		"config":     []byte(bochsConfig),
		"commands":   fmt.Appendf(commands, "continue\nwritemem \"after.bin\" %#x %d\nquit\n", guestBase, len(image)),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range [][]string{
		{"llvm-mc-19", "-triple=x86_64", "-filetype=obj", "-o", "firmware.o", "firmware.s"},
		{"llvm-objcopy-19", "-O", "binary", "-j", ".text", "firmware.o", "firmware.bin"},
		{"bochs", "-q", "-f", "config", "-rc", "commands"},
	} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "TERM=vt100")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args[0], err, output[max(len(output)-4000, 0):])
		}
	}
	after, err := os.ReadFile(filepath.Join(dir, "after.bin"))
	if err != nil {
		t.Fatal(err)
	}
	return after
}
