// Package collect has the functions on slices that the standard library lacks.
package collect

// Map returns what convert makes of each item. The result is never nil.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Filter returns the items that pass the test, in a new slice.
func Filter[S ~[]T, T any](items S, test func(T) bool) (passed S) {
	for _, item := range items {
		if test(item) {
			passed = append(passed, item)
		}
	}
	return passed
}

// Distinct returns the items in their order, without those that equal an earlier one.
func Distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return Filter(items, func(item T) bool {
		first := !seen[item]
		seen[item] = true
		return first
	})
}

// Sum adds up a figure of each item.
func Sum[T any, N int | int64](items []T, figure func(T) N) (total N) {
	for _, item := range items {
		total += figure(item)
	}
	return total
}

// ToMap returns a map with an entry for each item. Of two with one key, the later wins.
func ToMap[T any, K comparable, V any](items []T, entry func(T) (K, V)) map[K]V {
	entries := make(map[K]V, len(items))
	for _, item := range items {
		key, value := entry(item)
		entries[key] = value
	}
	return entries
}

// Group is ToMap that keeps all the values of a key, in their order.
func Group[T any, K comparable, V any](items []T, entry func(T) (K, V)) map[K][]V {
	groups := map[K][]V{}
	for _, item := range items {
		key, value := entry(item)
		groups[key] = append(groups[key], value)
	}
	return groups
}
