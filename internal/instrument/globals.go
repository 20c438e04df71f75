package instrument

import (
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

// guardGlobals gives red zones to the globals that may be misused, and lists them for
// runtime/memory/shadow.c.
func (c *memoryChecker) guardGlobals() {
	const unit, mostAfter = 32, 64 << 10
	row := c.context.Struct(c.context.Pointer(), c.word, c.word, c.word)
	var rows []llvm.Value
	for _, global := range c.module.Globals() {
		if !canMove(global) || c.sizeOf(global) == 0 || !c.mayBeMisused(global) {
			continue
		}
		size := c.sizeOf(global)
		alignment := max(global.Alignment(), c.layout.Alignment(global.ValueType()), unit/2)
		before := uint64(max(alignment, unit))
		after := roundUp(size+min(max(size/4, unit), mostAfter), unit) - size
		padding := func(size uint64) llvm.Value { return llvm.Zero(llvm.ArrayOf(c.byte, int(size))) }
		content := c.context.ConstStruct(padding(before), global.Initializer(), padding(after))

		name, linkage := global.Name(), global.Linkage()
		whole := c.module.AddGlobal(name+".guarded", content.Type())
		whole.SetInitializer(content)
		whole.SetLinkage(llvm.Internal)
		whole.SetReadOnly(global.IsReadOnly())
		whole.SetAlignment(alignment)
		body, t, visibility := c.offset(whole, int64(before)), global.ValueType(), global.Visibility()
		global.ReplaceUses(body)
		global.Erase()
		if !linkage.IsLocal() {
			c.module.AddAlias(name, t, body).SetVisibility(visibility)
		}
		rows = append(rows, c.context.ConstStruct(whole, c.constant(before), c.constant(size), c.constant(after)))
	}
	list := llvm.ConstArray(row, append(rows, llvm.Zero(row)))
	table := c.module.AddGlobal("__lurcher_globals", list.Type())
	table.SetInitializer(list)
	table.SetReadOnly(true)
}

// canMove tells whether a global is sure to be this one, and nothing relies on its neighbours or its symbol.
func canMove(global llvm.Value) bool {
	name, linkage := global.Name(), global.Linkage()
	if global.IsDeclaration() || global.IsThreadLocal() || global.Section() != "" || linkage != llvm.External && !linkage.IsLocal() ||
		slices.ContainsFunc([]string{"llvm.", "__lurcher_", "_ZT"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return false
	}
	return !slices.ContainsFunc(global.Users(), func(list llvm.Value) bool {
		return list.Kind() != llvm.InstructionValue && slices.ContainsFunc(list.Users(), func(user llvm.Value) bool {
			return user.Kind() == llvm.GlobalValue && strings.HasPrefix(user.Name(), "llvm.")
		})
	})
}
