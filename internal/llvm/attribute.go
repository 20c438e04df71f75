package llvm

// Place is the part of a function or call that an attribute describes.
type Place uint32

// The places, besides those that OnParam gives.
const (
	OnResult   Place = 0
	OnFunction Place = 1<<32 - 1
)

// OnParam is the place of parameter i, counted from zero.
func OnParam(i int) Place { return Place(i + 1) }

// attributeKind is zero for a name that is not built in. The numbers differ
// between versions.
func attributeKind(name string) uintptr {
	return uintptr(uint32(call("GetEnumAttributeKindForName", uintptr(cString(name)), uintptr(len(name)))))
}

// pick chooses between the function's and the call's form of a C function.
func (v Value) pick(forFunction, forCall string) string {
	if v.Kind() == FunctionValue {
		return forFunction
	}
	return forCall
}

func (v Value) attribute(at Place, name string) uintptr {
	if kind := attributeKind(name); kind != 0 {
		return call(v.pick("GetEnumAttributeAtIndex", "GetCallSiteEnumAttribute"), uintptr(v), uintptr(at), kind)
	}
	return call(v.pick("GetStringAttributeAtIndex", "GetCallSiteStringAttribute"),
		uintptr(v), uintptr(at), uintptr(cString(name)), uintptr(len(name)))
}

// HasAttribute looks on a function or call; a call does not inherit its callee's.
func (v Value) HasAttribute(at Place, name string) bool { return v.attribute(at, name) != 0 }

// AttributeType is the type in an attribute such as byval or sret, or zero.
func (v Value) AttributeType(at Place, name string) Type {
	if attribute := v.attribute(at, name); attribute != 0 {
		return Type(call("GetTypeAttributeValue", attribute))
	}
	return 0
}

// NumberAttribute is the value of an attribute such as align, or zero.
func (v Value) NumberAttribute(at Place, name string) uint64 {
	if attribute := v.attribute(at, name); attribute != 0 {
		return uint64(call("GetEnumAttributeValue", attribute))
	}
	return 0
}

// SetTypeAttribute gives a function or call a built-in attribute that names a type.
func (v Value) SetTypeAttribute(at Place, name string, t Type) {
	v.addAttribute(at, call("CreateTypeAttribute", uintptr(t.Context()), attributeKind(name), uintptr(t)))
}

// AddAttribute marks a function or call. A name that LLVM does not know is kept as text.
func (v Value) AddAttribute(at Place, name string) {
	if attributeKind(name) == 0 {
		v.SetTextAttribute(at, name, "")
	} else {
		v.SetNumberAttribute(at, name, 0)
	}
}

// SetNumberAttribute gives a function or call a built-in attribute with a value.
func (v Value) SetNumberAttribute(at Place, name string, n uint64) {
	v.addAttribute(at, call("CreateEnumAttribute", uintptr(v.Type().Context()), attributeKind(name), uintptr(n)))
}

// SetTextAttribute gives a function or call the attribute "name"="text".
func (v Value) SetTextAttribute(at Place, name, text string) {
	v.addAttribute(at, call("CreateStringAttribute", uintptr(v.Type().Context()),
		uintptr(cString(name)), uintptr(len(name)), uintptr(cString(text)), uintptr(len(text))))
}

// TextAttribute is the text of the attribute "name"="text", or empty.
func (v Value) TextAttribute(at Place, name string) string {
	if attribute := v.attribute(at, name); attribute != 0 {
		return sized("GetStringAttributeValue", attribute)
	}
	return ""
}

func (v Value) addAttribute(at Place, attribute uintptr) {
	call(v.pick("AddAttributeAtIndex", "AddCallSiteAttribute"), uintptr(v), uintptr(at), attribute)
}

// RemoveAttribute unmarks a function or call, if it is marked.
func (v Value) RemoveAttribute(at Place, name string) {
	if kind := attributeKind(name); kind != 0 {
		call(v.pick("RemoveEnumAttributeAtIndex", "RemoveCallSiteEnumAttribute"), uintptr(v), uintptr(at), kind)
		return
	}
	call(v.pick("RemoveStringAttributeAtIndex", "RemoveCallSiteStringAttribute"),
		uintptr(v), uintptr(at), uintptr(cString(name)), uintptr(len(name)))
}
