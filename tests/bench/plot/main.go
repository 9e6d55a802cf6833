// Command plot reads docs/performance.md, and prints its table of speeds as an SVG image. So the two cannot disagree.
package main

import (
	"bufio"
	"fmt"
	"html"
	"log"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// speedRow matches the work, the peer, the speed and the target.
var speedRow = regexp.MustCompile(`^\| (.+?) \| [\d.]+ s \(.+?\) \| (.+?) \| [\d.]+ s \(.+?\) \| ([\d.]+)x \| ([\d.]+)x`)

const (
	// left is where the bars begin, and perUnit is the length of one that equals its peer.
	left, perUnit = 330, 70
	// labels is where the figures stand, which leaves room for seven times a peer's speed.
	labels         = left + 7*perUnit
	top, rowHeight = 40, 40
)

func main() {
	var bars strings.Builder
	y := top
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if cells := speedRow.FindStringSubmatch(strings.ReplaceAll(lines.Text(), "`", "")); cells != nil {
			drawBar(&bars, y, cells[1], cells[2], number(cells[3]), number(cells[4]))
			y += rowHeight
		}
	}
	if y == top {
		log.Fatal("the page has no table of speeds")
	}
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1010 %[1]d" font-family="sans-serif" font-size="13">
<rect width="1010" height="%[1]d" fill="white"/>
<line x1="%[2]d" x2="%[2]d" y1="28" y2="%[1]d" stroke="#888" stroke-dasharray="4"/>
<text x="%[2]d" y="20" text-anchor="middle" fill="#555">as fast as the peer</text>
%[3]s</svg>
`, y, left+perUnit, bars.String())
}

func drawBar(to *strings.Builder, y int, work, peer string, speed, target float64) {
	colour, verdict := "#2b7a4b", "met"
	if speed < target {
		colour, verdict = "#c2621b", "missed"
	}
	fmt.Fprintf(to, `<text x="10" y="%d">%s</text><text x="10" y="%d" font-size="11" fill="#555">against %s</text>`+"\n",
		y+11, html.EscapeString(work), y+26, html.EscapeString(peer))
	fmt.Fprintf(to, `<rect x="%d" y="%d" width="%.0f" height="22" fill="%s"/>`+"\n", left, y+3, speed*perUnit, colour)
	fmt.Fprintf(to, `<text x="%d" y="%d">%.2fx, target %gx %s</text>`+"\n", labels, y+19, speed, target, verdict)
	fmt.Fprintf(to, `<rect x="%.0f" y="%d" width="2" height="28"/>`+"\n", left+target*perUnit-1, y)
}

func number(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		log.Fatal(err)
	}
	return n
}
