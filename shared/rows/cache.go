package rows

// Cache supplies the memory in which decoded rows stay between passes.
type Cache interface {
	// Budget is the memory that the process may use and has not reserved.
	Budget() int64
	// Reserve sets working memory aside from the budget, until release is called.
	Reserve(bytes int64) (release func(), err error)
	// Take returns a region of the given size, or nil if there is no room.
	Take(bytes int) Region
	// Loaded says that the rows which were being decoded have all been cached.
	Loaded()
}

// Region is memory from a Cache.
type Region interface {
	Bytes() []byte
	// Release says that a part of Bytes will not be needed for a while.
	Release(part []byte)
	Free()
}
