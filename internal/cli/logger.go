package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"remit/internal/term"
)

// A logHandler writes the gateway's log for a person to read, with servers' text made safe.
type logHandler struct {
	w     io.Writer
	attrs string
}

func newLogHandler(w io.Writer) slog.Handler { return logHandler{w: w} }

func (logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h logHandler) WithGroup(string) slog.Handler { return h }

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.attrs += "  " + term.Line(attr.String())
	}
	return h
}

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	attrs := h.attrs
	for attr := range r.Attrs {
		attrs += "  " + term.Line(attr.String())
	}
	_, err := fmt.Fprintf(h.w, "%s %-5s %s%s\n", r.Time.Format(time.DateTime), r.Level, strings.TrimSpace(term.Block(r.Message, "    ")), attrs)
	return err
}
