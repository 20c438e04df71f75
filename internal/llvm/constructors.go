package llvm

import "fmt"

// lowerConstructors puts the module's constructors and destructors into the
// sections that clang uses. A machine made through the C API would put them into
// .ctors and .dtors, which lld leaves as they are and glibc never runs.
func (m Module) lowerConstructors() {
	const defaultPriority = 65535
	for _, kind := range []struct{ list, section string }{
		{"llvm.global_ctors", ".init_array"}, {"llvm.global_dtors", ".fini_array"},
	} {
		list := m.Global(kind.list)
		if list == 0 || list.IsDeclaration() {
			continue
		}
		for _, entry := range list.Initializer().Operands() {
			section, function := kind.section, entry.Operand(1)
			if priority := entry.Operand(0).Uint(); priority != defaultPriority {
				section = fmt.Sprintf("%s.%05d", section, priority)
			}
			slot := m.AddGlobal("", function.Type())
			slot.SetInitializer(function)
			slot.SetLinkage(Private)
			slot.SetSection(section)
			slot.SetAlignment(m.Word().Bytes())
		}
		list.Erase()
	}
}
