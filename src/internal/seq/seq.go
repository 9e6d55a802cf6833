// Package seq has the three operations on slices that package slices lacks. None changes its argument.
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
func Filter[T any](list []T, fits func(T) bool) (kept []T) {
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
