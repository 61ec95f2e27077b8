package runtime

// CacheFolder returns where the compiled probes are kept, and makes it if need be.
func CacheFolder() (string, error) { return cacheRoot() }
