//go:build invariants

package nearest

const invariants = true
