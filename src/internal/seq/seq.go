// Package seq has the operations on slices that package slices lacks. None changes its argument.
package seq

import "slices"

// Find returns the first item that fits, or the zero value.
func Find[T any](list []T, fits func(T) bool) (found T) {
	if i := slices.IndexFunc(list, fits); i >= 0 {
		found = list[i]
	}
	return found
}

// Filter returns the items that fit in a new slice, or nil if there are none.
func Filter[S ~[]T, T any](list S, fits func(T) bool) (kept S) {
	for _, item := range list {
		if fits(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map returns what convert makes of each item, or nil if there are none.
func Map[T, U any](list []T, convert func(T) U) (converted []U) {
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

// Distinct returns the items in their order, without those that equal an earlier one.
func Distinct[T comparable](list []T) []T {
	seen := map[T]bool{}
	return Filter(list, func(item T) bool {
		first := !seen[item]
		seen[item] = true
		return first
	})
}

// Sum adds up a figure of each item.
func Sum[T any, N int | int64](list []T, figure func(T) N) (total N) {
	for _, item := range list {
		total += figure(item)
	}
	return total
}

// ToMap returns a map with an entry for each item. Of two with one key, the later wins.
func ToMap[T any, K comparable, V any](list []T, entry func(T) (K, V)) map[K]V {
	entries := make(map[K]V, len(list))
	for _, item := range list {
		key, value := entry(item)
		entries[key] = value
	}
	return entries
}

// Group is ToMap that keeps all the values of a key, in their order.
func Group[T any, K comparable, V any](list []T, entry func(T) (K, V)) map[K][]V {
	groups := map[K][]V{}
	for _, item := range list {
		key, value := entry(item)
		groups[key] = append(groups[key], value)
	}
	return groups
}
