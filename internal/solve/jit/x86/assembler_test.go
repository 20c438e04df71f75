package x86

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// listing collects instructions with the text that LLVM should read from them.
type listing struct {
	Assembler
	want []string
}

func (l *listing) expect(format string, args ...any) {
	l.want = append(l.want, fmt.Sprintf(format, args...))
}

func (l *listing) check(t *testing.T) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "llvm-mc-19", "--disassemble", "-triple=x86_64", "-output-asm-variant=1")
	cmd.Stdin = strings.NewReader(fmt.Sprintf("% #x", l.Code))
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("llvm-mc-19: %v\n%s", err, output)
	}
	var got []string
	for line := range strings.Lines(string(output)) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 && words[0][0] != '.' {
			got = append(got, strings.Join(words, " "))
		}
	}
	for i, want := range l.want {
		if i >= len(got) || got[i] != want {
			t.Fatalf("instruction %d reads as %q, want %q", i, got[min(i, len(got)-1)], want)
		}
	}
	if len(got) != len(l.want) {
		t.Errorf("%d instructions, want %d", len(got), len(l.want))
	}
}

var names = strings.Fields("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15")

func TestAddresses(t *testing.T) {
	var l listing
	for base := RAX; base <= R15; base++ {
		for disp, text := range map[int]string{0: "", 64: " + 64", 127: " + 127", 128: " + 128", -128: " - 128", 70000: " + 70000"} {
			forms := map[Operand]string{Mem(base, disp): names[base] + text}
			for index, scale := range map[Reg]int{RSI: 2, R12: 4, RBP: 8} {
				forms[Indexed(base, index, scale, disp)] = fmt.Sprintf("%s + %d*%s%s", names[base], scale, names[index], text)
			}
			for address, text := range forms {
				l.Plain(Load, 15-base, address)
				l.expect("mov %s, qword ptr [%s]", names[15-base], text)
				l.Vex256(VLoad, base, 0, address)
				l.expect("vmovdqu ymm%d, ymmword ptr [%s]", base, text)
				l.Evex512(VStore, 2*base, 0, address, 0)
				l.expect("vmovdqu32 zmmword ptr [%s], zmm%d", text, 2*base)
			}
		}
	}
	l.check(t)
}

func TestGeneralInstructions(t *testing.T) {
	var l listing
	for name, op := range map[string]Opcode{
		"mov": Load, "add": Add, "or": Or, "sbb": Sbb, "and": And, "sub": Sub, "xor": Xor, "cmp": Cmp,
		"imul": Imul, "cmovb": CmovB, "cmovne": CmovNE, "cmova": CmovA,
	} {
		for r := RAX; r <= R15; r++ {
			l.Plain(op, r, R((r+5)%16))
			l.expect("%s %s, %s", name, names[r], names[(r+5)%16])
		}
	}
	for _, c := range []struct {
		op   Opcode
		reg  Reg
		text string
	}{
		{Store, RBX, "mov r11, rbx"}, {Test, RBX, "test r11, rbx"}, {LoadByte, R10, "movzx r10d, r11b"},
		{ArithImm8, DigitAdd, "add r11, 9"}, {ArithImm8, DigitCmp, "cmp r11, 9"},
		{ShiftImm8, DigitShl, "shl r11, 9"}, {ShiftByCL, DigitShr, "shr r11, cl"},
		{Unary, DigitNot, "not r11"}, {Unary, DigitDiv, "div r11"},
		{MoveToXMM, 1, "movq xmm1, r11"}, {MoveFromXMM, 1, "movq r11, xmm1"},
		{FFromInt.For(32), 1, "cvtsi2ss xmm1, r11"}, {FFromInt.For(64), 1, "cvtsi2sd xmm1, r11"},
		{FToInt.For(32), RAX, "cvttss2si rax, xmm11"}, {FToInt.For(64), RAX, "cvttsd2si rax, xmm11"},
		{FResize.For(32), 1, "cvtss2sd xmm1, xmm11"}, {FResize.For(64), 1, "cvtsd2ss xmm1, xmm11"},
	} {
		if l.Plain(c.op, c.reg, R(R11)); strings.HasSuffix(c.text, ", 9") {
			l.Imm8(9)
		}
		l.expect("%s", c.text)
	}
	for name, op := range map[string]ByLane{"add": FAdd, "sub": FSub, "mul": FMul, "div": FDiv, "sqrt": FSqrt} {
		l.Plain(op.For(32), 0, R(1))
		l.expect("%sss xmm0, xmm1", name)
		l.Vex128(op.For(64), 0, 2, R(1))
		l.expect("v%ssd xmm0, xmm2, xmm1", name)
	}
	l.Aim(l.Jump(Below), len(l.Code)-20)
	l.expect("jb -20")
	l.Aim(l.Jump(Zero), len(l.Code)+300)
	l.expect("je 300")
	l.ZeroUpper()
	l.expect("vzeroupper")
	l.Return()
	l.expect("ret")
	l.check(t)
}

// vectorForm is an instruction's text under AVX2 and AVX-512; empty where it does not exist.
// In it A, B and C stand for the numbers in the reg, source and r/m fields, and V for ymm or zmm.
type vectorForm struct {
	op           Opcode
	avx2, avx512 string
}

func vectorForms() []vectorForm {
	const three, two = " VA, VB, VC", " VA, VC"
	forms := []vectorForm{
		{VAnd, "vpand" + three, "vpandd" + three},
		{VAndNot, "vpandn" + three, "vpandnd" + three},
		{VOr, "vpor" + three, "vpord" + three},
		{VXor, "vpxor" + three, "vpxord" + three},
		{VMulHalves, "vpmuludq" + three, "vpmuludq" + three},
		{VIntToFloat, "vcvtdq2ps" + two, "vcvtdq2ps" + two},
		{VFloatToInt, "vcvttps2dq" + two, "vcvttps2dq" + two},
		{VRound64, "vroundpd" + two + ", 9", "vrndscalepd" + two + ", 9"},
		{VTest, "vptest" + two, ""},
		{VTernary, "", "vpternlogd" + three + ", 9"},
		{VLoadBytes.For(16), "vpmovzxbw VA, xmmC", "vpmovzxbw VA, ymmC"},
		{VLoadBytes.For(32), "vpmovzxbd VA, xmmC", "vpmovzxbd VA, xmmC"},
		{VLoadBytes.For(64), "vpmovzxbq VA, xmmC", "vpmovzxbq VA, xmmC"},
	}
	both := func(op Opcode, text string) { forms = append(forms, vectorForm{op, text, text}) }
	for i, size := range []string{"w", "d", "q"} {
		both(VAdd[i], "vpadd"+size+three)
		both(VSub[i], "vpsub"+size+three)
		forms = append(forms, vectorForm{VEqual[i], "vpcmpeq" + size + three, ""}, vectorForm{VGreater[i], "vpcmpgt" + size + three, ""})
		for name, op := range map[string]ByLane{"vpmull": VMul, "vpminu": VMin, "vpmaxu": VMax} {
			if both(op[i], name+size+three); size == "q" {
				forms[len(forms)-1].avx2 = ""
			}
		}
		if size == "w" {
			continue
		}
		both(VShl[i], "vpsllv"+size+three)
		both(VShr[i], "vpsrlv"+size+three)
		precision := []string{1: "ps", 2: "pd"}[i]
		both(VFSqrt[i], "vsqrt"+precision+two)
		for name, op := range map[string]ByLane{"vadd": VFAdd, "vsub": VFSub, "vmul": VFMul, "vdiv": VFDiv} {
			both(op[i], name+precision+three)
		}
	}
	return forms
}

func TestVectorInstructions(t *testing.T) {
	var l listing
	add := func(op Opcode, text, kind string, a, b, c Reg) {
		if text == "" {
			return
		}
		if !strings.Contains(text, "B") {
			b = 0
		}
		if kind == "zmm" {
			l.Evex512(op, a, b, R(c), 0)
		} else {
			l.Vex256(op, a, b, R(c))
		}
		if strings.HasSuffix(text, ", 9") {
			l.Imm8(9)
		}
		l.expect("%s", strings.NewReplacer("V", kind, "A", fmt.Sprint(a), "B", fmt.Sprint(b), "C", fmt.Sprint(c)).Replace(text))
	}
	for r := range Reg(32) {
		a, b, c := r, (r*3+7)%32, (r*5+12)%32
		for _, form := range vectorForms() {
			add(form.op, form.avx2, "ymm", a%16, b%16, c%16)
			add(form.op, form.avx512, "zmm", a, b, c)
		}
		for i, size := range []string{"w", "d", "q"} {
			add(VShiftImm8[i], "vpsll"+size+" VB, VC, 9", "ymm", DigitLanesShl, b%16, c%16)
			add(VShiftImm8[i], "vpsrl"+size+" VB, VC, 9", "zmm", DigitLanesShr, b, c)
			add(VCompare[i], "vpcmpu"+size+" kA, VB, VC, 9", "zmm", a%8, b, c)
			add(VMaskToLanes[i], "vpmovm2"+size+" VA, kC", "zmm", a, b, c%8)
		}
		add(VTestToMask, "vptestmd kA, VB, VC", "zmm", a%8, b, c)
		add(VMoveMask, "vpmovmskb eax, VC", "ymm", RAX, b, c%16)
		add(KXnor, "kxnorw kA, kB, kC", "ymm", a%8, b%8, c%8)
		for i, size := range []string{1: "dd", 2: "qq"}[1:] {
			l.Evex512(VGather[i+1], a, 0, Indexed(R9, c, 8, 0), 1)
			l.expect("vpgather%s zmm%d {k1}, zmmword ptr [r9 + 8*zmm%d]", size, a, c)
			l.Vex256(VGather[i+1], a%16, b%16, Indexed(R9, c%16, 8, 0))
			l.expect("vpgather%s ymm%d, ymmword ptr [r9 + 8*ymm%d], ymm%d", size, a%16, c%16, b%16)
		}
	}
	l.Vex256(VBlend, 1, 9, R(3))
	l.Imm8(12 << 4)
	l.expect("vpblendvb ymm1, ymm9, ymm3, ymm12")
	l.Vex128(KOrTest, 1, 0, R(2))
	l.expect("kortestw k1, k2")
	l.Vex128(KMoveToReg, RAX, 0, R(1))
	l.expect("kmovw eax, k1")
	l.check(t)
}
