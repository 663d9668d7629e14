package cli

import (
	"context"
	"fmt"
	"os"

	"remit/internal/gate/approval"
	"remit/internal/owner/api"
	"remit/internal/owner/words"
)

// page shows where a browser's call would act, and reports whether any of that was cut.
func (a *app) page(ap *approval.Approval, whole bool) (cut bool) {
	p := ap.Page
	lines := []string{p.URL}
	if p.Title != "" {
		lines = append(lines, "titled: "+p.Title)
	}
	if p.Frame != "" {
		lines = append(lines, "in the frame "+p.Frame)
	}
	if a.field("Page", lines...); p.Element != "" {
		a.field("Element", p.Element)
	}
	if lines = nil; p.Action != "" {
		lines = append(lines, p.Action)
	}
	for i, v := range p.Form {
		if !whole && i > briefItems {
			cut = true
			break
		}
		value, long := block(v.Value, whole)
		if cut = cut || long; len(value) == 1 {
			lines = append(lines, words.FieldName(v)+": "+value[0])
		} else {
			lines = append(append(lines, words.FieldName(v)+":"), quoted(value)...)
		}
	}
	if a.field("Form", lines...); p.Screenshot {
		a.field("Picture", fmt.Sprintf("remit approvals %s --screenshot page.jpg", ap.ID))
	}
	return cut
}

func (a *app) saveScreenshot(ctx context.Context, ids []string, file string) error {
	if len(ids) != 1 {
		return usagef("--screenshot needs the id of one approval")
	}
	picture, err := ask(ctx, a, api.Screenshot, ids[0])
	if err != nil {
		return err
	}
	return os.WriteFile(file, picture, 0o600)
}
