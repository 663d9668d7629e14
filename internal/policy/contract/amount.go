package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

var decimal = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][+-]?\d+)?$`)

// ParseAmount reads a decimal number exactly.
func ParseAmount(text string) (*big.Rat, error) {
	if decimal.MatchString(text) && checkNumber(text) == nil {
		if amount, ok := new(big.Rat).SetString(text); ok {
			return amount, nil
		}
	}
	return nil, fmt.Errorf("%.40q is not a number", text)
}

// FormatAmount writes a sum of decimal numbers in full.
func FormatAmount(amount *big.Rat) string {
	places, _ := amount.FloatPrec()
	return amount.FloatString(places)
}

// Amount evaluates the expression to a number, which may be given as text.
func (e *Expr) Amount(vars *Vars) (*big.Rat, error) {
	out, _, err := e.program.Eval(vars)
	if err != nil {
		return nil, err
	}
	return amountOf(out)
}

// amountOf is exact, because a number that a double cannot tell from its neighbours never becomes one.
func amountOf(v ref.Val) (*big.Rat, error) {
	switch v.(type) {
	case types.Int, types.Uint, types.Double, types.String:
		text, err := json.Marshal(v.Value())
		if err == nil {
			return ParseAmount(strings.Trim(string(text), `"`))
		}
	}
	return nil, errors.New("it is not a number")
}

// cents gives money as a whole number, since sums of doubles are not exact.
var cents = cel.Function("cents", cel.Overload("cents_dyn", []*cel.Type{cel.DynType}, cel.IntType, cel.UnaryBinding(func(v ref.Val) ref.Val {
	amount, err := amountOf(v)
	if err != nil {
		return types.WrapErr(err)
	}
	if amount.Mul(amount, big.NewRat(100, 1)); !amount.IsInt() || !amount.Num().IsInt64() {
		return types.NewErr("the amount is not a whole number of cents")
	}
	return types.Int(amount.Num().Int64())
})))
