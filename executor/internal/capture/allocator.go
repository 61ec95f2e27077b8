package capture

// HasAllocatorBesideMain reports whether one source file of the program defines both main and malloc.
// The linker can lead only calls from other files to the heap's probes.
func (l *Library) HasAllocatorBesideMain() bool {
	modules := l.modules()
	if len(modules) == 0 {
		return false
	}
	program := l.file(&modules[0]).symbols
	// One malloc is the probe.
	return program != nil && len(program.FunctionsNamed("malloc")) > 1 && program.CompiledTogether("malloc", "main")
}
