package redact

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}
	lenient  = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// JSON masks the credentials in v, and every value under a credential's name. All other bytes stay
// as they are, and v itself is returned when nothing is masked. Invalid JSON is masked as text.
func (r *Redactor) JSON(v jsontext.Value) jsontext.Value {
	dec := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(dec)
	dec.Reset(bytes.NewBuffer(v), lenient...)
	defer dec.Reset(new(bytes.Buffer)) // lets go of v

	var out []byte
	done := 0
	for secret := false; ; {
		kind := dec.PeekKind()
		var raw jsontext.Value
		var err error
		if secret || kind == '"' || kind == '0' {
			raw, err = dec.ReadValue()
		} else {
			_, err = dec.ReadToken()
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return r.invalid(v, append(out, v[done:]...))
		}

		text, masked := "", ""
		if !secret {
			text = unquote(raw)
			masked = r.String(text)
		} else if kind != 'n' && kind != 't' && kind != 'f' && string(raw) != `""` {
			masked = Mask
		}
		if masked != text {
			end := int(dec.InputOffset())
			out = append(append(out, v[done:end-len(raw)]...), quote(masked)...)
			done = end
		}
		parent, read := dec.StackIndex(dec.StackDepth())
		secret = kind == '"' && parent == '{' && read%2 == 1 && credentialName(text)
	}
	if out == nil {
		return v
	}
	return append(out, v[done:]...)
}

// invalid finishes partly, which is v with what was masked before its syntax failed.
func (r *Redactor) invalid(v, partly jsontext.Value) jsontext.Value {
	if masked := r.String(string(partly)); masked != string(v) {
		return jsontext.Value(masked)
	}
	return v
}

// unquote gives the text of a JSON string or number.
func unquote(raw jsontext.Value) string {
	if raw.Kind() != '"' {
		return string(raw)
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // invalid UTF-8 is reported, and replaced all the same
	return string(text)
}
