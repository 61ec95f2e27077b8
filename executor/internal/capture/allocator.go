package capture

import "slices"

// AllocatorNotices says which blocks of an allocator in the program get past the heap's interposers.
func (l *Library) AllocatorNotices() []string {
	modules := l.modules()
	if len(modules) == 0 {
		return nil
	}
	program := l.file(&modules[0]).symbols
	if program == nil {
		return nil
	}
	// One of them is the interposer.
	mallocs := program.Definitions("malloc")
	if len(mallocs) < 2 {
		return nil
	}
	var notices []string
	for _, main := range program.Definitions("main") {
		// The linker can lead only calls from other files to the interposers.
		if slices.ContainsFunc(mallocs, func(malloc uint64) bool { return program.CompiledTogether(malloc, main) }) {
			notices = append(notices, "the program's own malloc is compiled together with main (in one file, or by -flto), "+
				"so what that code allocates is not seen as state; compile the allocator apart, or build without it")
		}
	}
	const operatorNew = "_Znwm"
	if len(program.Definitions(operatorNew)) > 0 {
		notices = append(notices, "the program has its own malloc and operator new, and what new allocates without calling malloc "+
			"is not seen as state; build the server without that allocator")
	}
	return notices
}
