package flow

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	gmtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
)

// Links gives every link and remote image in text, whether it is read as plain text, Markdown or HTML.
func Links(text string) []Value {
	var links []Value
	for m := range Scan(strings.ReplaceAll(text, "&amp;", "&")) {
		if m.Longer != nil {
			links = append(links, *m.Longer)
		} else if m.Link {
			links = append(links, m.Value)
		}
	}
	return slices.Concat(links, fromMarkdown(text, false), fromHTML(text, false))
}

// Images gives the remote images in text, which load as soon as it is shown.
func Images(text string) []Value { return append(fromMarkdown(text, true), fromHTML(text, true)...) }

// Markdown's parser is slow on deep nesting, so it gets only text within these limits.
const (
	maxMarkdown = 1 << 20
	maxOpeners  = 2000      // in one paragraph
	maxEffort   = 100 << 20 // its openers times its length, since each may be read to the end
)

var markdownTarget = regexp.MustCompile(`\][(:]\s*<?([^\s)>]+)`)

func fromMarkdown(text string, onlyImages bool) (found []Value) {
	if onlyImages && !strings.Contains(text, "![") || !strings.Contains(text, "](") && !strings.Contains(text, "]:") {
		return nil
	}
	add := func(target []byte) {
		found = appendRemote(found, string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(target)))))
	}
	if !parsable(text) {
		for _, match := range markdownTarget.FindAllStringSubmatch(text, -1) { // then every link counts as an image
			add([]byte(match[1]))
		}
		return found
	}
	document := goldmark.DefaultParser().Parse(gmtext.NewReader([]byte(text)))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if image, ok := n.(*ast.Image); ok && entering {
			add(image.Destination)
		} else if link, ok := n.(*ast.Link); ok && entering && !onlyImages {
			add(link.Destination)
		}
		return ast.WalkContinue, nil
	})
	return found
}

func parsable(text string) bool {
	if len(text) > maxMarkdown {
		return false
	}
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(text, "\r\n", "\n"), "\n\n") {
		openers := 0
		for _, c := range []string{"[", ">", "<", "*", "_", "`", "- ", "+ ", ". "} {
			openers += strings.Count(paragraph, c)
		}
		if openers > maxOpeners || openers*len(paragraph) > maxEffort {
			return false
		}
	}
	return true
}

var (
	imageTags       = set("img image source video input feimage")
	imageAttributes = set("src srcset href xlink:href poster")
	linkAttributes  = set("src srcset href xlink:href poster action formaction data ping cite")
	styleTarget     = regexp.MustCompile(`(?i)url\(\s*['"]?([^'")]+)`)
)

func fromHTML(text string, onlyImages bool) (found []Value) {
	if !strings.Contains(text, "<") {
		return nil
	}
	styles := func(css string) {
		for _, match := range styleTarget.FindAllStringSubmatch(css, -1) {
			found = appendRemote(found, match[1])
		}
	}
	// Each tag is read by itself: an open comment or script above it hides it from a browser, but
	// not from Markdown, where that may be mere code.
	inStyle := false
	for z := html.NewTokenizer(strings.NewReader(strings.NewReplacer("<!", " ", "<?", " ").Replace(text))); z.Next() != html.ErrorToken; {
		z.NextIsNotRawText()
		token := z.Token()
		if token.Type == html.TextToken && inStyle {
			styles(token.Data)
		}
		inStyle = token.Type == html.StartTagToken && token.Data == "style"
		for _, a := range token.Attr {
			switch {
			case a.Key == "style":
				styles(a.Val)
			case a.Key != "background" && (!linkAttributes[a.Key] || onlyImages && (!imageTags[token.Data] || !imageAttributes[a.Key])):
			case a.Key == "srcset":
				for word := range strings.FieldsSeq(strings.ReplaceAll(a.Val, ",", " ")) {
					found = appendRemote(found, word)
				}
			default:
				found = appendRemote(found, a.Val)
			}
		}
	}
	return found
}

var remote = regexp.MustCompile(`^(?i:https?:|ftp:|wss?:|[a-z][a-z0-9+.-]*://[^/]|[/\\]{2})`)

// appendRemote adds a target unless it is relative, or holds its own data. Browsers drop tabs and
// line breaks inside one.
func appendRemote(found []Value, target string) []Value {
	target = strings.TrimFunc(strings.NewReplacer("\t", "", "\n", "", "\r", "").Replace(target), func(r rune) bool { return r <= ' ' })
	if !remote.MatchString(target) {
		return found
	}
	return append(found, linkValue(target))
}
