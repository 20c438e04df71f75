package main

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"math"
	"slices"
)

// Sizes in the plot, in pixels.
const (
	panelColumns            = 3
	panelWidth, panelHeight = 240, 190
	axesWidth, axesHeight   = 175, 130
	legendLine              = 18
)

// sideColours can be told apart with any common colour blindness.
var sideColours = []string{"#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"}

// plot draws source branches over time, one panel a target, for the sides without flags.
func (s standings) plot() []byte {
	s.heats = slices.DeleteFunc(slices.Clone(s.heats), func(h scoredHeat) bool { return len(h.Branches) == 0 || !h.Side.plotted() })
	targets, sides := s.targets(), s.sides()
	top := legendLine * (len(sides) + 2)
	var out bytes.Buffer
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="%d">Source branches over time: median and range of the trials</text>
`, panelWidth*min(panelColumns, max(2, len(targets))), top+panelHeight*((len(targets)+panelColumns-1)/panelColumns), legendLine)
	for i, side := range sides {
		fmt.Fprintf(&out, `<path d="M10 %dh24" stroke="%s" stroke-width="3"/><text x="40" y="%d">%s</text>`+"\n",
			legendLine*(i+2)-4, sideColours[i%len(sideColours)], legendLine*(i+2), html.EscapeString(string(side)))
	}
	for i, target := range targets {
		fmt.Fprintf(&out, `<g transform="translate(%d %d)">`+"\n", 50+i%panelColumns*panelWidth, top+20+i/panelColumns*panelHeight)
		s.plotPanel(&out, target, sides)
		fmt.Fprintln(&out, "</g>")
	}
	fmt.Fprintln(&out, "</svg>")
	return out.Bytes()
}

func (s standings) plotPanel(w io.Writer, target string, sides []side) {
	var seconds, most float64
	moments := map[side][]float64{}
	for _, h := range s.heats {
		if h.Target == target {
			seconds, most = max(seconds, h.Limit), max(most, float64(slices.Max(h.Branches)))
			moments[h.Side] = h.Moments
		}
	}
	step := math.Pow(10, math.Floor(math.Log10(max(most, 10)))) / 5
	most = (math.Floor(most/step) + 1) * step
	fmt.Fprintf(w, `<text y="-8" font-weight="bold">%s</text><path d="M0 0V%dH%d" fill="none" stroke="#888"/>`+"\n", target, axesHeight, axesWidth)
	for _, share := range []float64{0, 0.5, 1} {
		fmt.Fprintf(w, `<text x="-5" y="%.0f" text-anchor="end">%.0f</text><text x="%.0f" y="%d" text-anchor="middle">%.0f s</text>`+"\n",
			axesHeight*(1-share)+4, most*share, axesWidth*share, axesHeight+16, seconds*share)
	}
	point := func(moment, branches float64) string {
		return fmt.Sprintf("%.1f,%.1f ", axesWidth*moment/seconds, axesHeight*(1-branches/most))
	}
	at := func(side side, i int) []float64 {
		return s.values(target, side, func(h scoredHeat) float64 { return float64(h.Branches[i]) })
	}
	start := point(0, median(at(seedsSide, 0)))
	for n, side := range sides {
		var middle, upper, lower string
		for i, moment := range moments[side] {
			values := at(side, i)
			middle += point(moment, median(values))
			upper += point(moment, slices.Max(values))
			lower = point(moment, slices.Min(values)) + lower
		}
		fmt.Fprintf(w, `<polygon points="%s" fill="%[2]s" opacity="0.2"/><polyline points="%s" fill="none" stroke="%[2]s" stroke-width="2"/>`+"\n",
			start+upper+lower, sideColours[n%len(sideColours)], start+middle)
	}
}
