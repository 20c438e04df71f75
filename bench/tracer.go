package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"lurcher/internal/execute"
)

func init() { register(newTracerCommand) }

func newTracerCommand(cache *Cache) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tracer",
		Short: "Measure the cost of tracing, and check the traces",
		Long: `Tracing, with checks and without solving, against the plain build under the same
fork server. CPU time covers the server, its children and the reading of the
events; memory is a child's VmHWM, which includes the node and event tables.
"Kept" is the share of an unbounded trace's distinct symbolic branches that the
default bounds keep. The command fails if a condition is false on its input, or
if the two programs differ in output or exit status.`,
		Args: cobra.NoArgs,
	}
	names := addTargetsFlag(cmd)
	limit := cmd.Flags().Duration("time", time.Second, "how long to run each side of each row")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := SelectTargets(*names)
		if err != nil {
			return err
		}
		table := newTable("Target", "Input", "Native ms", "Traced ms", "CPU, times native", "Native MiB",
			"Traced MiB", "Memory, times native", "Nodes", "Branches", "Kept")
		var cpu, memory []float64
		var failures []error
		for _, target := range targets {
			rows, err := cache.tracerRows(cmd.Context(), target)
			if err != nil {
				return err
			}
			for _, row := range rows {
				progress("%s, %s", target.Name, row.name)
				m, err := cache.measureTracer(cmd.Context(), target, row, *limit)
				if err != nil {
					failures = append(failures, fmt.Errorf("%s, %s: %w", target.Name, row.name, err))
					continue
				}
				slower, larger, kept := m.traced.ms/m.native.ms, m.traced.mib/m.native.mib, ""
				if m.unbounded > 0 {
					kept = fmt.Sprintf("%.1f%%", 100*float64(m.branches)/float64(m.unbounded))
				}
				if row.name == smallSeeds {
					cpu, memory = append(cpu, slower), append(memory, larger)
				}
				table.Add(target.Name, row.name, fmt.Sprintf("%.2f", m.native.ms), fmt.Sprintf("%.2f", m.traced.ms), formatRatio(slower),
					fmt.Sprintf("%.1f", m.native.mib), fmt.Sprintf("%.1f", m.traced.mib), formatRatio(larger), m.nodes, m.branches, kept)
			}
		}
		table.Add("Geometric mean", smallSeeds, "", "", formatRatio(geometricMean(cpu)), "", "", formatRatio(geometricMean(memory)))
		table.Print(os.Stdout)
		return errors.Join(failures...)
	}
	return cmd
}

const smallSeeds = "small seeds"

// tracerRow is one measurement: some inputs, and the arguments that they go with.
type tracerRow struct {
	name   string
	args   []string
	inputs [][]byte
}

func (c *Cache) tracerRows(ctx context.Context, target Target) (rows []tracerRow, err error) {
	add := func(name string, files []string, failure error) {
		row := tracerRow{name: name, args: target.Args}
		for _, file := range files {
			data, readErr := os.ReadFile(file)
			row.inputs, failure = append(row.inputs, data), errors.Join(failure, readErr)
		}
		rows, err = append(rows, row), errors.Join(err, failure)
	}
	// A file that is named outright is not the input, so nothing is symbolic.
	addConcrete := func(file string, failure error) {
		args := slices.Clone(target.Args)
		args[slices.Index(args, execute.InputMarker)] = file
		rows, err = append(rows, tracerRow{"no symbolic input", args, [][]byte{nil}}), errors.Join(err, failure)
	}
	seeds, seedsErr := c.SeedFiles(ctx, target)
	add(smallSeeds, seeds, seedsErr)
	switch target.Name {
	case "readelf":
		for _, size := range []int{50, 500} {
			file, err := c.Object(ctx, size)
			add(fmt.Sprint(size, " KB object"), []string{file}, err)
		}
	case "libpng":
		for _, size := range []int{40, 400} {
			file, err := c.Picture(ctx, size)
			add(fmt.Sprint(size, " KB picture"), []string{file}, err)
		}
	case "objdump":
		addConcrete(c.Object(ctx, 500))
	case "djpeg":
		addConcrete(c.poster(ctx))
	}
	return rows, err
}

// poster is a large JPEG: the photograph, tiled.
func (c *Cache) poster(ctx context.Context) (string, error) {
	photo, err := c.photograph(ctx)
	if err != nil {
		return "", err
	}
	const tiles = 6
	size := photo.Bounds().Size()
	poster := image.NewRGBA(image.Rectangle{Max: size.Mul(tiles)})
	for i := range tiles * tiles {
		draw.Draw(poster, photo.Bounds().Add(image.Pt(i%tiles*size.X, i/tiles*size.Y)), photo, image.Point{}, draw.Src)
	}
	var data bytes.Buffer
	if err := jpeg.Encode(&data, poster, nil); err != nil {
		return "", err
	}
	file := c.Path("large", "poster.jpg")
	return file, writeAtomically(file, data.Bytes())
}
