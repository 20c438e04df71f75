package linear

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestALengthTestProvesTheAccessBehindIt(t *testing.T) {
	s := &System{Fuel: 1000}
	index, count, size := s.Variable(0, 1<<32), s.Variable(0, 1<<32), s.Variable(0, 1<<32)
	inLoop, fits := s.Combine(1, &index, -1, &count), s.Combine(4, &count, -1, &size)
	overhang := s.Combine(4, &index, -1, &size)
	overhang.Shift(4)
	if s.Assume(1, &inLoop, -1); s.Proves(1, &overhang, 0) {
		t.Error("proved without the test of the length")
	}
	if s.Assume(1, &fits, 0); !s.Proves(1, &overhang, 0) {
		t.Error("index < count and 4*count <= size do not give 4*index+4 <= size")
	}
	if s.Proves(1, &overhang, -1) {
		t.Error("proved one byte too much")
	}
	if s.Fuel = 0; s.Proves(1, &overhang, 0) {
		t.Error("proved without fuel")
	}
}

func TestWhatCouldOverflowIsInvalidAndProvesNothing(t *testing.T) {
	s := &System{Fuel: 1000}
	large, long := s.Variable(0, Limit/2), Constant(0)
	for range maxTerms + 1 {
		next := s.Variable(0, 1)
		long = s.Combine(1, &long, 1, &next)
	}
	shifted := large
	shifted.Shift(Limit)
	for name, form := range map[string]Form{
		"constant": Constant(math.MinInt64), "variable": s.Variable(0, Limit), "product": s.Combine(32, &large, 0, &large),
		"shifted": shifted, "long": long, "made of an invalid one": s.Combine(1, &long, 1, &large),
	} {
		if form.Valid() || s.Proves(1, &form, Limit-1) {
			t.Errorf("%s: %+v", name, form)
		}
	}
}

// Each fact is drawn to hold at one hidden point, so every proved claim must hold there too.
func TestNothingFalseIsProved(t *testing.T) {
	fromFacts := 0
	rapid.Check(t, func(t *rapid.T) {
		between := func(lo, hi int64) int64 { return rapid.Int64Range(lo, hi).Draw(t, "number") }
		s := new(System)
		var variables [3]Form
		var point [3]int64
		for i := range variables {
			point[i] = between(-50, 50)
			variables[i] = s.Variable(point[i]-between(0, 100), point[i]+between(0, 100))
		}
		draw := func() (form Form, value, sign int64) {
			value = between(-9, 9)
			form = Constant(value)
			for i := range variables {
				factor := between(-3, 3)
				form, value = s.Combine(1, &form, factor, &variables[i]), value+factor*point[i]
			}
			if value < form.Lo || value > form.Hi {
				t.Fatalf("%d is outside %+v", value, form)
			}
			return form, value, 2*between(0, 1) - 1
		}
		for range 6 {
			form, value, sign := draw()
			s.Assume(sign, &form, sign*value+between(0, 2))
		}
		for range 20 {
			form, value, sign := draw()
			if s.Fuel = 1000; s.Proves(sign, &form, sign*value-1) {
				t.Fatalf("proved %d times %+v to be below its value %d", sign, form, value)
			}
			if bound := sign*value + 10; bound < max(sign*form.Lo, sign*form.Hi) && s.Proves(sign, &form, bound) {
				fromFacts++
			}
		}
	})
	if fromFacts == 0 {
		t.Error("no true claim was proved from the facts")
	}
}
