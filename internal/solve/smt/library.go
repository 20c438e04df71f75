package smt

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/ebitengine/purego"

	"lurcher/internal/expr"
)

// libraryVariable names a libz3 to load in place of the system's.
const libraryVariable = "LURCHER_LIBZ3"

// constructors maps SMT-LIB functions to the C functions that take the same arguments.
var constructors = map[string]string{
	"=": "eq", "not": "not", "xor": "xor", "ite": "ite", "concat": "concat", "extract": "extract",
	"zero_extend": "zero_ext", "sign_extend": "sign_ext",
	"bvadd": "bvadd", "bvsub": "bvsub", "bvmul": "bvmul", "bvudiv": "bvudiv", "bvsdiv": "bvsdiv",
	"bvurem": "bvurem", "bvsrem": "bvsrem", "bvand": "bvand", "bvor": "bvor", "bvxor": "bvxor",
	"bvnot": "bvnot", "bvshl": "bvshl", "bvlshr": "bvlshr", "bvashr": "bvashr",
	"bvult": "bvult", "bvule": "bvule", "bvslt": "bvslt", "bvsle": "bvsle",
	"RNE": "fpa_rne", "RTN": "fpa_rtn", "RTP": "fpa_rtp", "RTZ": "fpa_rtz",
	"fp.add": "fpa_add", "fp.sub": "fpa_sub", "fp.mul": "fpa_mul", "fp.div": "fpa_div",
	"fp.sqrt": "fpa_sqrt", "fp.roundToIntegral": "fpa_round_to_integral", "fp.isNaN": "fpa_is_nan",
	"fp.eq": "fpa_eq", "fp.lt": "fpa_lt", "fp.leq": "fpa_leq", "fp.to_ieee_bv": "fpa_to_ieee_bv",
}

// library is libz3. Its objects are opaque handles.
type library struct {
	constructors map[string]uintptr

	mkConfig, delConfig, mkContext, delContext, setErrorHandler, errorCode, incRef, decRef uintptr
	bvSort, fpaSort, sortOf, sortKind, intSymbol, mkConst, mkNumber, appDecl               uintptr
	bitsToFloat, floatToFloat, signedToFloat, floatToSigned                                uintptr
	simpleSolver, logicSolver, solverIncRef, solverDecRef, push, pop, assert, check        uintptr
	mkParams, paramsIncRef, paramsDecRef, paramsSetUint, setParams                         uintptr
	getModel, modelIncRef, modelDecRef, interpretation, interrupt                          uintptr

	mkAnd, mkOr  func(context uintptr, count uint32, args *uintptr) uintptr
	stringSymbol func(context uintptr, name string) uintptr
	numeral      func(context, term uintptr, value *uint64) bool
	errorMessage func(context, code uintptr) string
	whyUnknown   func(context, solver uintptr) string
	setGlobal    func(name, value string)
	version      func() string
}

// libraryNames lists the names that libz3 goes by, the newest first. Debian's has
// the major version, and that of Z3's own build the minor one too.
func libraryNames() (names []string) {
	const newestMajor, oldestMajor, highestMinor = 6, 4, 20
	for major := newestMajor; major >= oldestMajor; major-- {
		for minor := highestMinor; minor >= 0; minor-- {
			names = append(names, fmt.Sprintf("libz3.so.%d.%d", major, minor))
		}
		names = append(names, fmt.Sprintf("libz3.so.%d", major))
	}
	return append(names, "libz3.so")
}

var loadLibrary = sync.OnceValues(func() (*library, error) {
	names := libraryNames()
	if path := os.Getenv(libraryVariable); path != "" {
		names = []string{path}
	}
	var cause error
	absent := true
	for _, name := range names {
		handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
		if err == nil {
			return bind(handle)
		}
		// A library that is there and fails to load says more than the names that are not.
		if absent {
			cause, absent = err, strings.Contains(err.Error(), name+": cannot open")
		}
	}
	return nil, fmt.Errorf("cannot load Z3 (%w): install libz3-4, or set %s to the library's path", cause, libraryVariable)
})

func bind(handle uintptr) (*library, error) {
	var missing error
	find := func(name string) uintptr {
		address, err := purego.Dlsym(handle, "Z3_"+name)
		if err != nil {
			missing = fmt.Errorf("this libz3 lacks Z3_%s: install version 4.8 or later", name)
		}
		return address
	}
	l := &library{constructors: map[string]uintptr{}}
	for function, name := range constructors {
		l.constructors[function] = find("mk_" + name)
	}
	for name, address := range map[string]*uintptr{
		"mk_config": &l.mkConfig, "del_config": &l.delConfig, "mk_context_rc": &l.mkContext,
		"del_context": &l.delContext, "set_error_handler": &l.setErrorHandler, "get_error_code": &l.errorCode,
		"inc_ref": &l.incRef, "dec_ref": &l.decRef, "mk_bv_sort": &l.bvSort, "mk_fpa_sort": &l.fpaSort,
		"get_sort": &l.sortOf, "get_sort_kind": &l.sortKind, "mk_int_symbol": &l.intSymbol,
		"mk_const": &l.mkConst, "mk_unsigned_int64": &l.mkNumber, "get_app_decl": &l.appDecl,
		"mk_fpa_to_fp_bv": &l.bitsToFloat, "mk_fpa_to_fp_float": &l.floatToFloat,
		"mk_fpa_to_fp_signed": &l.signedToFloat, "mk_fpa_to_sbv": &l.floatToSigned,
		"mk_simple_solver": &l.simpleSolver, "mk_solver_for_logic": &l.logicSolver,
		"solver_inc_ref": &l.solverIncRef, "solver_dec_ref": &l.solverDecRef, "solver_push": &l.push,
		"solver_pop": &l.pop, "solver_assert": &l.assert, "solver_check": &l.check,
		"mk_params": &l.mkParams, "params_inc_ref": &l.paramsIncRef, "params_dec_ref": &l.paramsDecRef,
		"params_set_uint": &l.paramsSetUint, "solver_set_params": &l.setParams, "solver_get_model": &l.getModel,
		"model_inc_ref": &l.modelIncRef, "model_dec_ref": &l.modelDecRef, "model_get_const_interp": &l.interpretation,
		"interrupt": &l.interrupt,
	} {
		*address = find(name)
	}
	for name, function := range map[string]any{
		"mk_and": &l.mkAnd, "mk_or": &l.mkOr, "mk_string_symbol": &l.stringSymbol, "get_numeral_uint64": &l.numeral,
		"get_error_msg": &l.errorMessage, "global_param_set": &l.setGlobal, "get_full_version": &l.version,
		"solver_get_reason_unknown": &l.whyUnknown,
	} {
		if address := find(name); address != 0 {
			purego.RegisterFunc(function, address)
		}
	}
	return l, missing
}

// Version returns the version of the Z3 that will be used, or says why there is none.
func Version() (string, error) {
	l, err := loadLibrary()
	if err != nil {
		return "", err
	}
	return l.version(), nil
}

// z3Context builds terms through the C API. Each term holds a reference until release.
type z3Context struct {
	*library
	handle    uintptr
	held      []uintptr
	variables map[int]uintptr
	err       error // the first failure, after which every term is 0
}

var _ builder[uintptr] = (*z3Context)(nil)

func newContext(l *library) *z3Context {
	config, _, _ := purego.SyscallN(l.mkConfig)
	handle, _, _ := purego.SyscallN(l.mkContext, config)
	purego.SyscallN(l.delConfig, config)
	c := &z3Context{library: l, handle: handle, variables: map[int]uintptr{}}
	c.call(l.setErrorHandler, 0) // the default handler exits
	return c
}

func (c *z3Context) call(function uintptr, args ...uintptr) uintptr {
	if c.err != nil {
		return 0
	}
	var all [5]uintptr
	result, _, _ := purego.SyscallN(function, append(append(all[:0], c.handle), args...)...)
	return result
}

// checked records the error behind a null result.
func (c *z3Context) checked(object uintptr) uintptr {
	if object == 0 && c.err == nil {
		c.err = fmt.Errorf("z3: %s", c.errorMessage(c.handle, c.call(c.errorCode)))
	}
	return object
}

func (c *z3Context) hold(term uintptr) uintptr {
	if c.checked(term) != 0 {
		c.call(c.incRef, term)
		c.held = append(c.held, term)
	}
	return term
}

func (c *z3Context) release() {
	for _, term := range c.held {
		c.call(c.decRef, term)
	}
	c.held = c.held[:0]
	clear(c.variables)
}

func (c *z3Context) vectorSort(width int) uintptr { return c.hold(c.call(c.bvSort, uintptr(width))) }

func (c *z3Context) constant(width int, value expr.Wide) uintptr {
	if value.High != 0 {
		return c.apply("concat", c.constant(width-64, expr.Wide{Low: value.High}), c.constant(64, expr.Wide{Low: value.Low}))
	}
	return c.hold(c.call(c.mkNumber, uintptr(value.Low), c.vectorSort(width)))
}

func (c *z3Context) variable(offset int) uintptr {
	term, ok := c.variables[offset]
	if !ok {
		term = c.hold(c.call(c.mkConst, c.call(c.intSymbol, uintptr(offset)), c.vectorSort(variableWidth(offset))))
		c.variables[offset] = term
	}
	return term
}

func (c *z3Context) apply(function string, args ...uintptr) uintptr {
	switch {
	case c.err != nil:
		return 0
	case function == "and":
		return c.hold(c.mkAnd(c.handle, uint32(len(args)), &args[0]))
	case function == "or":
		return c.hold(c.mkOr(c.handle, uint32(len(args)), &args[0]))
	}
	return c.hold(c.call(c.constructors[function], args...))
}

const bitVectorSortKind = 4

func (c *z3Context) indexed(function string, indices []int, args ...uintptr) uintptr {
	switch function {
	case "extract":
		return c.apply(function, uintptr(indices[0]), uintptr(indices[1]), args[0])
	case "fp.to_sbv":
		return c.hold(c.call(c.floatToSigned, args[0], args[1], uintptr(indices[0])))
	case "to_fp":
		sort := c.hold(c.call(c.fpaSort, uintptr(indices[0]), uintptr(indices[1])))
		if len(args) == 1 {
			return c.hold(c.call(c.bitsToFloat, args[0], sort))
		}
		if uint32(c.call(c.sortKind, c.call(c.sortOf, args[1]))) == bitVectorSortKind {
			return c.hold(c.call(c.signedToFloat, args[0], args[1], sort))
		}
		return c.hold(c.call(c.floatToFloat, args[0], args[1], sort))
	}
	return c.apply(function, uintptr(indices[0]), args[0])
}

func (c *z3Context) share(term uintptr, _ int) uintptr { return term }
