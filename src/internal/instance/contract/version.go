package contract

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// MySQLFormatDigits is how many numbers of a version of MySQL tell the format of its data.
const MySQLFormatDigits = 2

// CompareVersions compares the first few numbers of two versions. A number that is left out stands for the newest.
func CompareVersions(a, b string, digits int) int {
	return slices.Compare(numbers(a, digits), numbers(b, digits))
}

func numbers(version string, digits int) []int {
	all := slices.Repeat([]int{math.MaxInt}, digits)
	for i, part := range strings.Split(version, ".") {
		if i < digits {
			all[i], _ = strconv.Atoi(part) // the API allows nothing else
		}
	}
	return all
}
