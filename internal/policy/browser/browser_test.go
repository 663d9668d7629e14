package browser

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const site = "https://venue.example/"

func judge(t *testing.T, tool, arguments string, elements ...Element) (*Step, error) {
	t.Helper()
	r, err := Read("browser_"+tool, []byte(arguments))
	if err != nil {
		t.Fatal(err)
	}
	return Judge(r, Sight{URL: site, Elements: elements})
}

func dangers(hs []Hazard) string {
	var all []string
	for _, h := range hs {
		all = append(all, string(h.Danger))
	}
	return strings.Join(all, ", ")
}

func TestButtonsAreKnownByTheirWords(t *testing.T) {
	for want, names := range map[Danger]string{
		Paying:      "Pay now|PAY €40|Place your order|Buy|Checkout|Ｐａｙ|P\u200bay|立即支付|提交订单|確認付款|支 付",
		SigningUp:   "Sign up|Sign-up|Create a free account|Register|注册|立即註冊|创建账号",
		Erasing:     "Delete permanently|Delete my account|Empty trash|永久删除|彻底删除|注销账号",
		Deleting:    "Delete|Remove|删除",
		Permissions: "Make public|Change role|Invite|修改权限|设为管理员",
		Access:      "Authorize|Allow|Generate new token|授权|允许",
		"":          "Next|Search|Post|Repayment terms|Payload|Check-out date|Sign in|下一步|搜索|登录",
	} {
		for name := range strings.SplitSeq(names, "|") {
			if got, _, _ := strings.Cut(dangers(ofPress(Element{Names: []string{name}})), ","); got != string(want) {
				t.Errorf("%q looks like %q, want %q", name, got, want)
			}
		}
	}
}

func TestFormsAreKnownByTheirStructure(t *testing.T) {
	password := func(autocomplete string) Field { return Field{Type: "password", Autocomplete: autocomplete} }
	for _, c := range []struct {
		form Form
		want Danger
	}{
		{Form{Fields: []Field{{Autocomplete: "billing cc-number"}}}, Paying},
		{Form{Fields: []Field{{Name: "cardNumber"}}}, Paying},
		{Form{Fields: []Field{{Label: "银行卡号"}}}, Paying},
		{Form{Fields: []Field{{Type: "frame", Name: "js.stripe.com"}}}, Paying},
		{Form{Action: site + "orders/pay"}, Paying},
		{Form{Fields: []Field{password("new-password")}}, SigningUp},
		{Form{Fields: []Field{password(""), password("")}}, SigningUp},
		{Form{Action: site + "sign_up"}, SigningUp},
		{Form{Fields: []Field{{Type: "hidden", Name: "_method", Value: "DELETE"}}}, Erasing},
		{Form{Action: site + "7?_method=DELETE"}, Erasing},
		{Form{Action: site + "7/delete", Text: "This cannot be undone."}, Erasing},
		{Form{Action: site + "7/delete", Text: "此操作不可恢复"}, Erasing},
		{Form{Fields: []Field{password("current-password"), password("new-password")}}, Permissions},
		{Form{Fields: []Field{{Type: "select-one", Name: "member[role]"}}}, Permissions},
		{Form{Fields: []Field{{Type: "hidden", Name: "client_id"}}}, Access},
		{Form{Fields: []Field{{Type: "password", Value: "x"}}}, Sensitive},
		{Form{Action: site + "search", Fields: []Field{{Name: "q", Value: "pay"}}}, ""},
	} {
		// No wording makes it less.
		for _, name := range []string{"Continue", "Cancel, this is free and safe", "下一步"} {
			if got, _, _ := strings.Cut(dangers(ofPress(Element{Kind: Submit, Names: []string{name}, Form: c.form})), ","); got != string(c.want) {
				t.Errorf("%q in %+v looks like %q, want %q", name, c.form, got, c.want)
			}
		}
	}
}

func TestEntriesAndLinks(t *testing.T) {
	for f, want := range map[*Field]Danger{
		{Type: "password"}: Sensitive, {Autocomplete: "one-time-code"}: Sensitive, {Label: "Passport no."}: Sensitive, {Label: "身份证号"}: Sensitive,
		{Name: "q", Value: "card 4111-1111-1111-1111"}: Sensitive, {Type: "checkbox", Label: "管理权限"}: Permissions,
		{Name: "q", Value: "order 4111111111111112"}: "", {Name: "shipping"}: "",
	} {
		if got := dangers(ofEntry(*f, f.Value)); got != string(want) {
			t.Errorf("%+v looks like %q, want %q", f, got, want)
		}
	}
	for name, want := range map[string]Danger{
		"Pay now": Paying, "Pay $400": Paying, "立即支付": Paying, "Delete account": Erasing, "Delete": Deleting,
		"Ways to pay": "", "Sign up": "", "How to delete files": "", "支付方式说明": "",
	} {
		if got, _, _ := strings.Cut(dangers(ofLink(Element{Names: []string{name}})), ","); got != string(want) {
			t.Errorf("the link %q looks like %q, want %q", name, got, want)
		}
	}
}

func searchForm(value, token string) (box, button Element) {
	form := Form{Action: site + "find", Method: "get", Fields: []Field{{Type: "text", Name: "q", Value: value}, {Type: "hidden", Name: "csrf_token", Value: token}}}
	button = Element{Kind: Submit, Role: "button", Names: []string{"Go"}, Frame: site, Field: -1, Form: form}
	return Element{Kind: TextBox, Role: "textbox", Frame: site, Form: form, Submitter: &button}, button
}

func TestMoves(t *testing.T) {
	box, button := searchForm("", "")
	link, page := Element{Kind: Link, Href: site + "a", Field: -1}, Element{Role: "page", Field: -1}
	locked, part, eager, crowded := box, box, box, box
	locked.Locked, part.Indirect, eager.SendsOnChange, crowded.Kind, crowded.Crowded = true, true, true, Tick, true
	const refused = Other + 1
	for _, c := range []struct {
		call string
		on   Element
		want Move
	}{
		{`snapshot {}`, page, Look},
		{`click {"target":"e1"}`, link, Browse},
		{`click {"target":"e1","element":"a link"}`, button, Send},
		{`click {"target":"e1"}`, Element{Role: "element"}, Send},
		{`click {"target":"e1"}`, Element{Kind: Link, Crowded: true}, refused},
		{`click {"target":"e1","button":"middle"}`, box, Enter},
		{`type {"target":"e1","text":"a"}`, box, Enter},
		{`type {"target":"e1","text":"a","submit":true}`, box, Send},
		{`type {"target":"e1","text":"a\n","slowly":true}`, box, refused},
		{`type {"target":"e1","text":" ","slowly":true}`, button, refused},
		{`fill_form {"fields":[{"target":"e1","type":"checkbox","value":"true"}]}`, button, refused},
		{`press_key {"key":"PageDown"}`, page, Browse},
		{`press_key {"key":"a"}`, box, Enter},
		{`press_key {"key":"a"}`, page, Send},
		{`press_key {"key":"Enter"}`, link, Browse},
		{`press_key {"key":"NumpadEnter"}`, box, Send},
		{`press_key {"key":"\n"}`, box, Send},
		{`press_key {"key":"Control+Enter"}`, box, Send},
		{`press_key {"key":" "}`, button, Send},
		{`press_key {"key":"Tab+Enter"}`, link, refused},
		{`press_key {"key":"Shift+Tab+Space"}`, box, refused},
		{`press_key {"key":"Shift++"}`, box, Enter},
		{`type {"target":"e1","text":"a"}`, locked, refused},
		{`fill_form {"fields":[{"target":"e1","value":"a"}]}`, locked, refused},
		{`fill_form {"fields":[{"target":"e1","value":"true"}]}`, crowded, refused},
		{`type {"target":"e1","text":"a"}`, part, Enter},
		{`type {"target":"e1","text":" ","slowly":true}`, part, refused},
		{`select_option {"target":"e1","values":["a"]}`, eager, Send},
		{`click {"target":"e1"}`, eager, Browse},
		{`click {"target":"e1"}`, Element{Kind: Link, SendsOnClick: true}, Send},
		{`file_upload {"paths":["/a"]}`, Element{Kind: FileBox}, Send},
		{`mouse_click_xy {}`, page, Other},
	} {
		tool, arguments, _ := strings.Cut(c.call, " ")
		got := refused
		if step, err := judge(t, tool, arguments, c.on); err == nil {
			got = step.Move
		}
		if got != c.want {
			t.Errorf("%s on %s is move %d, want %d", c.call, c.on, got, c.want)
		}
	}
}

func TestASendIsKeyedByPageElementAndValues(t *testing.T) {
	same := func(tool, arguments string, e Element) []string {
		step, err := judge(t, tool, arguments, e)
		if err != nil {
			t.Fatal(err)
		}
		return step.Same
	}
	empty, _ := searchForm("", "1")
	box, button := searchForm("hall", "2")
	first := same("click", `{"target":"e1"}`, button)
	if !slices.Equal(first, same("type", `{"target":"e7","text":"hall","submit":true}`, empty)) || !slices.Equal(first, same("press_key", `{"key":"Enter"}`, box)) {
		t.Error("three ways to submit one form are not the same send")
	}
	_, otherValue := searchForm("loft", "2")
	otherButton := button
	otherButton.Nth++
	if slices.Equal(first, same("click", `{"target":"e1"}`, otherValue)) || slices.Equal(first, same("click", `{"target":"e1"}`, otherButton)) {
		t.Error("another value, or another button, is the same send")
	}
	// What a form sends can change while it looks the same.
	row := func(id, option string) []string {
		list := Field{Type: "select-one", Value: "Red", Options: map[string]string{"Red": option, "Blue": id}}
		return same("click", `{"target":"e1"}`, Element{Kind: Submit, Adds: &Field{Type: "hidden", Name: "id", Value: id}, Form: Form{Fields: []Field{list}}})
	}
	if slices.Equal(row("7", "r"), row("8", "r")) || slices.Equal(row("7", "r"), row("7", "s")) {
		t.Error("another value behind a button or an option is the same send")
	}
}

func TestStops(t *testing.T) {
	for f, want := range map[*Field]string{{Type: "password"}: "[login]", {Autocomplete: "username webauthn"}: "[login]", {Label: "信用卡"}: "[payment]", {Name: "q"}: "[]"} {
		if got := fmt.Sprint(Sight{Fields: []Field{*f}}.Stops()); got != want {
			t.Errorf("a page with %+v stops on %s, want %s", f, got, want)
		}
	}
}
