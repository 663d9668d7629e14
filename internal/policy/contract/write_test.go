package contract

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"remit/internal/action"
)

func TestCentsAreExact(t *testing.T) {
	for _, c := range []struct{ source, x, want, fault string }{
		{"cents(args.x)", `19.99`, "1999", ""},
		{"cents(args.x)", `"0.07"`, "7", ""},
		{"cents(args.x)", `-3`, "-300", ""},
		{"cents(args.x)", `1.1e2`, "11000", ""},
		{"cents(args.x)", `9007199254740993`, "900719925474099300", ""},
		{"cents(args.x) + cents(0.2)", `0.1`, "30", ""},
		{"cents(args.x)", `0.005`, "", "whole number of cents"},
		{"cents(args.x)", `"1e30"`, "", "whole number of cents"},
		{"cents(args.x)", `"1,50"`, "", "not a number"},
		{"cents(args.x)", `"0x10"`, "", "not a number"},
		{"cents(args.x)", `true`, "", "not a number"},
		{"cents(args.x)", `null`, "", "not a number"},
	} {
		expr, err := ParseExpr(c.source, AnyValue)
		if err != nil {
			t.Fatal(err)
		}
		got, err := expr.Amount(&Vars{Args: values(t, `{"x":`+c.x+`}`)})
		if checkError(t, c.x, err, c.fault); err == nil && FormatAmount(got) != c.want {
			t.Errorf("%s of %s is %s, want %s", c.source, c.x, FormatAmount(got), c.want)
		}
	}
}

func TestAWritesContractNamesItsFault(t *testing.T) {
	find := &LookupSpec{Tool: "find", Args: map[string]string{"id": "write.idempotency_key"}}
	for i, c := range []struct {
		spec Spec
		want string
	}{
		{Spec{Key: []string{"args.id"}, Verify: &VerifySpec{Lookup: find, Done: "result.found"}, Limits: []LimitSpec{{Max: "2", Per: PerTask}}}, ""},
		{Spec{Effect: action.Read, Delay: time.Minute}, "delay is for a write"},
		{Spec{Key: []string{"result.id"}}, "not valid CEL"},
		{Spec{Verify: &VerifySpec{Done: "result.found"}}, "needs a lookup"},
		{Spec{Verify: &VerifySpec{Lookup: find}}, "under done"},
		{Spec{Limits: []LimitSpec{{Window: time.Hour}}}, "needs a max"},
		{Spec{Limits: []LimitSpec{{Max: "-1", Window: time.Hour}}}, "needs a max"},
		{Spec{Limits: []LimitSpec{{Max: "5"}}}, "needs a window"},
		{Spec{Preview: &PreviewSpec{}}, "a preview has"},
		{Spec{Preview: &PreviewSpec{Tool: "quote", File: "args.path"}}, "a preview has"},
		{Spec{Preview: &PreviewSpec{File: "args.path", Content: "args.text"}}, "role path"},
		{Spec{Undo: &UndoSpec{Restore: true}}, "role path"},
		{Spec{Undo: &UndoSpec{}}, "undo needs the tool"},
	} {
		if c.spec.Effect == 0 {
			c.spec.Effect = action.Send
		}
		var faults error
		Compile(c.spec, func(err error, _ ...string) { faults = errors.Join(faults, err) })
		checkError(t, fmt.Sprint("case ", i), faults, c.want)
	}
}
