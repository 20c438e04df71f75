package instrument

import (
	"bytes"
	"slices"

	"lurcher/internal/llvm"
)

// The lengths of a useful token.
const shortestToken, longestToken = 2, 64

// comparers maps the library's comparing functions to the position of their
// length argument, or to zero if they take none.
var comparers = map[string]int{
	"strcmp": 0, "strcasecmp": 0, "strcoll": 0, "strstr": 0, "strcasestr": 0, "memmem": 3,
	"strncmp": 2, "strncasecmp": 2, "memcmp": 2, "bcmp": 2,
}

// Tokens lists the constant strings that the program compares memory with: those
// given to the library's comparing functions, or to a function of its own that
// hands them on to one or compares their bytes itself. Strings in tables count
// too, since a table of names is mostly there to be searched.
func Tokens(module llvm.Module) [][]byte {
	finder := tokenFinder{compared: map[llvm.Value]bool{}}
	for _, global := range module.Globals() {
		if text, ok := constantString(global); ok {
			finder.follow(global, text)
		}
	}
	slices.SortFunc(finder.tokens, bytes.Compare)
	return slices.CompactFunc(finder.tokens, bytes.Equal)
}

type tokenFinder struct {
	tokens [][]byte
	// compared remembers, for a pointer, whether what it points at is compared.
	compared map[llvm.Value]bool
}

func (f *tokenFinder) follow(global llvm.Value, text []byte) {
	word, _, _ := bytes.Cut(text, []byte{0})
	for _, user := range global.Users() {
		switch kind := user.Kind(); {
		case kind == llvm.ArrayValue || kind == llvm.StructValue:
			if !bytes.ContainsAny(word, " %\n") {
				f.add(word)
			}
		case !user.IsCall() || user.CalledFunction() == 0:
		case f.comparesArgument(user, global):
			token := word
			if at := comparers[user.CalledFunction().Name()]; at != 0 && at < len(user.Args()) && user.Operand(at).Kind() == llvm.IntValue {
				token = text[:min(user.Operand(at).Uint(), uint64(len(text)))]
			}
			f.add(token)
		}
	}
}

func (f *tokenFinder) add(token []byte) {
	if len(token) >= shortestToken && len(token) <= longestToken {
		f.tokens = append(f.tokens, token)
	}
}

func (f *tokenFinder) comparesArgument(call, pointer llvm.Value) bool {
	callee := call.CalledFunction()
	if callee == 0 {
		return false
	}
	if _, known := comparers[callee.Name()]; known {
		return true
	}
	at, params := slices.Index(call.Args(), pointer), callee.Params()
	return !callee.IsDeclaration() && at >= 0 && at < len(params) && f.isCompared(params[at])
}

func (f *tokenFinder) isCompared(pointer llvm.Value) bool {
	if answer, known := f.compared[pointer]; known {
		return answer
	}
	f.compared[pointer] = false // ends recursion
	f.compared[pointer] = slices.ContainsFunc(pointer.Users(), func(user llvm.Value) bool {
		switch user.Opcode() {
		case llvm.GEP, llvm.Phi:
			return f.isCompared(user)
		case llvm.Call, llvm.Invoke:
			return f.comparesArgument(user, pointer)
		case llvm.Load:
			return meetsVariable(user)
		default:
			return false
		}
	})
	return f.compared[pointer]
}

// meetsVariable tells whether a byte is compared with anything but a constant.
func meetsVariable(value llvm.Value) bool {
	return slices.ContainsFunc(value.Users(), func(user llvm.Value) bool {
		switch user.Opcode() {
		case llvm.ZExt, llvm.SExt:
			return meetsVariable(user)
		case llvm.ICmp:
			return !user.Operand(0).IsConstant() && !user.Operand(1).IsConstant()
		default:
			return false
		}
	})
}

// constantString is the content of a constant array of bytes.
func constantString(global llvm.Value) ([]byte, bool) {
	content := global.Initializer()
	if content == 0 || !global.IsReadOnly() || content.Kind() != llvm.DataArrayValue {
		return nil, false
	}
	if element := content.Type().Element(); element.Kind() != llvm.IntType || element.Bits() != 8 {
		return nil, false
	}
	return content.Bytes(), true
}
