package report

import (
	"bytes"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"lurcher/bench/figure"
)

const (
	panelWidth, panelHeight = 4.5 * vg.Inch, 3 * vg.Inch
	margin                  = vg.Inch / 8
	plotSteps               = 60
)

// sideColours can be told apart with any common colour blindness.
var sideColours = []color.NRGBA{
	{0xd5, 0x5e, 0x00, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x00, 0x72, 0xb2, 0xff},
	{0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0x56, 0xb4, 0xe9, 0xff},
}

// Plot draws bugs over time as SVG, with a panel for each group of targets.
func (s *Standings) Plot() ([]byte, error) {
	groups := s.groups()
	tiles := draw.Tiles{Cols: min(2, len(groups)), Rows: (len(groups) + 1) / 2, PadX: 2 * margin, PadY: 2 * margin,
		PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: margin}
	canvas := vgsvg.New(panelWidth*vg.Length(tiles.Cols), panelHeight*vg.Length(tiles.Rows))
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	for i, g := range groups {
		panel, err := s.panel(g)
		if err != nil {
			return nil, err
		}
		panel.Draw(tiles.At(page, i%tiles.Cols, i/tiles.Cols))
	}
	var out bytes.Buffer
	_, err := canvas.WriteTo(&out)
	return out.Bytes(), err
}

func (s *Standings) panel(g group) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = g.name+": median and range", "Seconds", "Bugs"
	p.Legend.Top, p.Legend.Left = true, true
	for i, side := range s.plan.Sides {
		if !g.ran(side) {
			continue
		}
		var middle, upper, lower plotter.XYs
		for step := range plotSteps + 1 {
			moment := s.plan.Limit.Seconds() * float64(step) / plotSteps
			sums := g.sums(side, bugsBy(moment))
			middle = append(middle, plotter.XY{X: moment, Y: figure.Median(sums)})
			upper = append(upper, plotter.XY{X: moment, Y: slices.Max(sums)})
			lower = append(lower, plotter.XY{X: moment, Y: slices.Min(sums)})
		}
		slices.Reverse(lower)
		band, err := plotter.NewPolygon(append(upper, lower...))
		if err != nil {
			return nil, err
		}
		line, err := plotter.NewLine(middle)
		if err != nil {
			return nil, err
		}
		colour := sideColours[i%len(sideColours)]
		line.Color, line.Width = colour, 2
		colour.A = 0x30
		band.Color, band.Width = colour, 0
		p.Add(band, line)
		p.Legend.Add(side, line)
	}
	// The room above the curves is the legend's.
	p.Y.Min, p.Y.Max = 0, max(1, 1.3*p.Y.Max)
	return p, nil
}

func bugsBy(moment float64) measure {
	return func(t trial) (count float64) {
		for _, bug := range t.Verdict.Bugs {
			if bug.Seconds <= moment {
				count++
			}
		}
		return count
	}
}
