package wire

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// The error codes of JSON-RPC and MCP.
const (
	ParseError         = -32700
	InvalidRequest     = -32600
	MethodNotFound     = -32601
	InvalidParams      = -32602
	InternalError      = -32603
	ResourceNotFound   = -32002 // legacy only
	HeaderMismatch     = -32020
	MissingCapability  = -32021
	UnsupportedVersion = -32022
	URLRequired        = -32042 // legacy only
)

// An Error is the error member of an answer.
type Error struct {
	Code    int
	Message string
	Data    jsontext.Value
	Other   Object // members that JSON-RPC does not define
}

// Errorf makes an Error.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Object gives the error as it travels.
func (e *Error) Object() Object {
	o := Object{{"code", strconv.AppendInt(nil, int64(e.Code), 10)}, {"message", String(e.Message)}}
	if e.Data != nil {
		o = append(o, Member{"data", e.Data})
	}
	return append(o, e.Other...)
}

func parseError(v jsontext.Value) *Error {
	o, _ := ParseObject(v) // v was read whole already
	code, err := strconv.Atoi(string(o.Get("code")))
	if err != nil {
		code = InternalError
	}
	return &Error{Code: code, Message: o.Text("message"), Data: o.Get("data"), Other: o.Without("code", "message", "data")}
}
