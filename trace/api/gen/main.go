// Command gen writes the files that derive from the API description. Run it with go generate.
package main

import (
	"bytes"
	"embed"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/cltape/cltape/trace/api"
)

// root is the module's folder as seen from the api package, where go generate runs.
const root = "../.."

// outputs lists the generated files. Each comes from the template with its base name.
var outputs = []string{
	"trace/api/names_gen.go",
	"intercept/shim/api_gen.h",
	"intercept/shim/wrappers_gen.c",
	"docs/functions_gen.md",
}

//go:embed *.tmpl
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"title": func(s string) string { return strings.ToUpper(s[:1]) + s[1:] },
	"upper": strings.ToUpper,
}).ParseFS(templateFiles, "*.tmpl"))

func render(path string) ([]byte, error) {
	data := struct {
		Funcs  []wrapper
		Groups []*api.Group
		Stubs  []struct{}
	}{Groups: api.Groups, Stubs: make([]struct{}, stubs)}
	for _, f := range api.Funcs {
		data.Funcs = append(data.Funcs, wrapper{f})
	}
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, filepath.Base(path)+".tmpl", data); err != nil {
		return nil, err
	}
	if filepath.Ext(path) == ".go" {
		return format.Source(text.Bytes())
	}
	return text.Bytes(), nil
}

func main() {
	for _, path := range outputs {
		text, err := render(path)
		if err == nil {
			err = os.WriteFile(filepath.Join(root, path), text, 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
