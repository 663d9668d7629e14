package console

import (
	"net/http"

	"remit/internal/owner/api"
)

// screenshot serves the picture that an approval keeps of a browser's page.
func (s *site) screenshot(w http.ResponseWriter, r *http.Request) {
	v := s.visit(r)
	if v == nil {
		signedOut(w, "")
		return
	}
	picture, err := call(v, api.Screenshot, r.PathValue("id"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "image/jpeg")
	_, _ = w.Write(picture) // the browser may have gone
}
