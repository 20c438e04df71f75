package reach

import (
	"slices"
	"strings"

	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

type signature = llvm.Type

// body is where the values of a call enter and leave a defined function.
type body struct {
	params  []node
	result  node
	extra   node // the arguments past the parameters
	exposed bool
}

// callSite is a call that leads to whatever functions a node points at.
type callSite struct {
	block  program.BlockID
	callee node
	// signature is zero where foreign code makes the call.
	signature signature
}

func (a *analysis) bodyOf(function llvm.Value) *body {
	b := a.bodies[function]
	if b == nil {
		b = &body{result: a.newNode(), extra: a.newNode()}
		for _, param := range function.Params() {
			b.params = append(b.params, a.node(param))
		}
		a.bodies[function] = b
	}
	return b
}

// expose lets foreign code call a function.
func (a *analysis) expose(function llvm.Value) {
	if function == 0 || function.IsDeclaration() || a.bodyOf(function).exposed {
		return
	}
	b := a.bodyOf(function)
	b.exposed = true
	a.enter(b, slices.Repeat([]node{a.outside}, len(b.params)+1), a.outside)
}

func (a *analysis) enter(b *body, args []node, result node) {
	for i, arg := range args {
		if i < len(b.params) {
			a.flow(arg, b.params[i])
		} else {
			a.flow(arg, b.extra)
		}
	}
	a.flow(b.result, result)
}

func (a *analysis) escape(args []node, result node) {
	for _, arg := range args {
		a.flow(arg, a.outside)
	}
	a.flow(a.outside, result)
}

func (a *analysis) addCall(call, caller llvm.Value, block program.BlockID) {
	callee := call.CalledFunction()
	var name string
	if callee != 0 && callee.IsDeclaration() {
		if name = callee.Name(); name == instrument.CheckMarker || instrument.IsTypeTest(name) || strings.HasPrefix(name, "llvm.lifetime") {
			return
		}
	}
	var args []node
	for _, arg := range call.Args() {
		args = append(args, a.node(arg))
	}
	result := a.node(call)
	switch {
	case strings.HasPrefix(name, "llvm.va_start"):
		a.store(args[0], a.pointerTo(objectInfo{content: a.bodyOf(caller).extra}))
	case name != "":
		a.addLibraryCall(callee, name, args, result, block)
	case callee != 0:
		a.enter(a.bodyOf(callee), args, result)
	case call.Callee().Kind() == llvm.AsmValue:
		a.escape(args, result)
	default:
		site := callSite{block, a.node(call.Callee()), call.Signature()}
		a.sites = append(a.sites, site)
		a.when(site.callee, func(t *targets) { a.enter(a.hubFor(t, site.signature), args, result) })
	}
}

// hubFor is a body that passes a call on to every target that it may lead to.
func (a *analysis) hubFor(t *targets, called signature) *body {
	hub := t.calls[called]
	if hub != nil {
		return hub
	}
	hub = &body{result: a.newNode(), extra: a.newNode()}
	for range called.Params() {
		hub.params = append(hub.params, a.newNode())
	}
	args := append(slices.Clip(hub.params), hub.extra)
	t.calls[called] = hub
	if t.includes(setOf(foreign)) {
		a.escape(args, hub.result)
	}
	for _, function := range a.callable(t.set, called) {
		if function.IsDeclaration() {
			a.escape(args, hub.result)
		} else {
			a.enter(a.bodyOf(function), args, hub.result)
		}
	}
	return hub
}

// fewTargets is the number of functions up to which a call is believed to reach
// them all, since C programs do call through the wrong type. More than that mean
// that unrelated pointers have mixed, and only those of the right type count.
const fewTargets = 4

// callable lists the functions in a set that a call may lead to.
func (a *analysis) callable(objects set, called signature) []llvm.Value {
	var functions []llvm.Value
	for o := range objects.all() {
		if function := a.objects[o].function; function != 0 {
			functions = append(functions, function)
		}
	}
	if called == 0 || len(functions) <= fewTargets {
		return functions
	}
	return slices.DeleteFunc(functions, func(function llvm.Value) bool { return !a.fits(function, called) })
}

func (a *analysis) fits(function llvm.Value, called signature) bool {
	own, known := a.signatures[function]
	if !known {
		own = function.ValueType()
		a.signatures[function] = own
	}
	fits, known := a.fitting[[2]signature{own, called}]
	if !known {
		fits = slices.Equal(own.Params(), called.Params()) && (own.Result() == called.Result() || called.Result().Kind() == llvm.VoidType)
		a.fitting[[2]signature{own, called}] = fits
	}
	return fits
}
