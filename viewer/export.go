package viewer

import (
	"mime"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/cltape/cltape/formats"
)

// download sends all the traces in one format, on the timeline's axis.
func (s *Server) download(w http.ResponseWriter, format formats.Export) {
	name := filepath.Base(s.files[0].Path)
	name = strings.TrimSuffix(name, filepath.Ext(name)) + format.Extensions[0]
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	if format.Write(w, align(s.files)) != nil {
		// Cutting the connection is the only way left to keep the browser from saving a part as the whole.
		panic(http.ErrAbortHandler)
	}
}
