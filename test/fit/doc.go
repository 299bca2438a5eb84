// Package fit tests the kmeans binary from outside: its answers, its inputs and its command line.
// KMEANS_TEST_SEED repeats a run of the seeded tests, and KMEANS_TEST_ROUNDS lengthens it.
package fit
