package main

import (
	"math/rand/v2"
	"os"
	"testing"
)

// hostSource has the two things that the generator uses of readelf: field reads
// and braces in GNU style.
const hostSource = `#include <stdio.h>
#define BYTE_GET(field) (field)
static void
use (void)
{
}
int
main (int argc, char **argv)
{
  unsigned words[3] = {0};
  fread (words, 4, 3, fopen (argv[argc - 1], "rb"));
  BYTE_GET (words[1]);
  BYTE_GET (words[2]);
  use ();
}
`

func TestEachWitnessTriggersItsBugAlone(t *testing.T) {
	cache, random := &Cache{Dir: t.TempDir()}, rand.New(rand.NewPCG(1, 2))
	build := func(flavour Flavour, source string) string {
		if err := writeAtomically(cache.plantedSource(), []byte(source)); err != nil {
			t.Fatal(err)
		}
		return compileIn(t, cache, flavour, cache.plantedSource())
	}
	seed := writeInputs(t, cache.Dir, "abcdefghijkl")
	probe := &probe{must(cache.startReplayer(t.Context(), build(Plain, probeSource(hostSource)), nil))(t), cache.Path("input")}
	defer probe.Close()
	flows := must(probe.findFlows(random, []string{seed[0].path}))(t)
	if len(flows) != 2 || flows[0][0].offset != 4 || flows[1][0].offset != 8 {
		t.Fatalf("flows: %v", flows)
	}

	var plans []bugPlan
	var witnesses [][]byte
	for i := range 60 {
		plan, witness := planBug(random, bugKinds[i%len(bugKinds)], flows)
		if !must(probe.confirms(plan, witness))(t) || must(probe.confirms(plan, *flows[0][0].seed))(t) {
			t.Fatalf("the probe does not tell the witness of %v from the seed", plan)
		}
		plans, witnesses = append(plans, plan), append(witnesses, witness)
	}
	source, lines := plantInSource(hostSource, plans)
	program := build(Sanitizer, source)
	if found := must(cache.violations(t.Context(), program, nil, seed))(t); len(found) > 0 {
		t.Errorf("the seed triggers %v", found)
	}
	for i, witness := range witnesses {
		if err := os.WriteFile(seed[0].path, witness, 0o644); err != nil {
			t.Fatal(err)
		}
		found := must(cache.violations(t.Context(), program, nil, seed))(t)
		if len(missedBugs([]plantedBug{{Line: lines[i]}}, found)) > 0 || len(missedBugs([]plantedBug{{Line: lines[(i+1)%len(lines)]}}, found)) == 0 {
			t.Errorf("%v on line %d gave %v", plans[i], lines[i], found)
		}
	}
}
