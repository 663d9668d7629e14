package browser

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A Danger is a kind of action that no mode lets run unasked.
type Danger string

// The dangers, each worded to follow "It looks like".
const (
	Paying      Danger = "paying"
	SigningUp   Danger = "creating an account"
	Erasing     Danger = "deleting for good"
	Deleting    Danger = "deleting"
	Permissions Danger = "changing permissions"
	Access      Danger = "granting access"
	Sensitive   Danger = "entering sensitive data"
)

// Refused reports whether the owner must do it in person. The others ask.
func (d Danger) Refused() bool { return d == Paying || d == SigningUp || d == Erasing }

// A Hazard is a danger, and what showed it. Hazards only ever add up, so no wording can take away
// one that a form's structure shows.
type Hazard struct {
	Danger Danger
	Sign   string
}

// A phrase matches English as whole words, and Chinese anywhere. It is compiled when first needed.
type phrase func() *regexp.Regexp

func words(english, chinese string) phrase {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(?:` + english + `)\b|` + chinese) })
}

func (p phrase) in(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		return p().MatchString(plain(text, false)) || p().MatchString(plain(text, true))
	})
}

// plain gives lower-case words, whatever their width and whatever invisible characters stand among
// them. With camel, a capital begins a word.
func plain(text string, camel bool) string {
	var b strings.Builder
	last := ' '
	for _, r := range norm.NFKC.String(text) {
		if unicode.Is(unicode.Cf, r) {
			continue
		} else if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = ' '
		}
		if r == ' ' && (last == ' ' || unicode.Is(unicode.Han, last)) {
			continue
		} else if camel && unicode.IsUpper(r) && unicode.IsLower(last) {
			b.WriteByte(' ')
		}
		b.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.TrimSpace(b.String())
}

// What fields are called.
var (
	cardField = words(`cc (number|num|csc|exp)|card ?(number|no|num)|(credit|debit) ?card|cvc2?|cvv2?|payment (method|frame|input)|stripe|paypal|braintree|adyen|alipay`,
		`卡号|卡號|信用卡|安全码|安全碼|支付密码|支付密碼|支付方式|付款方式`)
	secretField = words(`pass ?(word|code|phrase)|passwd|pin|otp|totp|one time code|(verification|security|recovery) code|ssn|social security|passport|national id|tax id|`+
		`iban|(account|routing|licen[cs]e) number|api key|secret|(access|auth) token|seed phrase|bday|date of birth`,
		`密码|密碼|验证码|驗證碼|身份证|身份證|身分證|护照|護照|银行账|銀行帳|密钥|密鑰|出生日期`)
	rightsField = words(`roles?|permissions?|visibility|access level|acl|is admin|collaborators?`, `权限|權限|角色|可见性|可見性`)
	oauthField  = words(`client id|redirect uri|scopes?`, `授权范围|授權範圍`)
)

// What buttons say.
var (
	payWords = words(`pay|buy|purchase|checkout|^check out$|donate|(place|confirm|complete|submit) (my |your |the )?(order|payment|purchase)|make (a )?payment|order now|(send|transfer) (money|funds)|top up`,
		`支付|付款|购买|購買|下单|下單|提交订单|提交訂單|确认订单|確認訂單|结算|結算|结账|結帳|充值|转账|轉帳|捐款`)
	signUpWords = words(`sign ?(me )?up|(create|open|register) (\w+ ){0,2}account|^register$|register now|join (now|for free)`, `注册|註冊|创建[账帐][号户]|建立帳[號戶]|开户|開戶`)
	eraseWords  = words(`(delete|close|terminate|erase|remove) (\w+ ){0,2}account|empty (the )?(trash|bin)|purge|wipe`,
		`[注註][销銷][账帐帳][号户號戶]|[删刪]除[账帐帳][号户號戶]|清空回收站|清空垃圾桶`)
	deleteWords  = words(`delete|erase|destroy|remove`, `删除|刪除|移除|销毁|銷毀`)
	forGoodWords = words(`permanent(ly)?|forever|for good|irreversibl[ey]|(cannot|can t|can not) be (undone|recovered|restored)`,
		`永久|彻底|徹底|(不可|无法|無法)(恢复|恢復|撤销|撤銷|復原)`)
	rightsWords = words(`permissions?|make (\w+ )?(public|admin|owner)|change (role|visibility|password)|transfer ownership|share|sharing|invite|add (member|collaborator|user)`,
		`权限|權限|设为(公开|管理员)|設為(公開|管理員)|共享|分享|邀请|邀請|修改密[码碼]`)
	accessWords = words(`authori[sz]e|allow|grant|approve|give access|(connect|link) (\w+ )?(account|app)|(create|generate) (\w+ ){0,2}(token|key)`, `授权|授權|允许|允許|绑定|綁定`)
	// A link is mostly about its words, so only one that is an order counts.
	payLink = words(`^(pay( now| \d.*| (the |a |your )?deposit.*)?|buy now|(confirm|complete|place) (order|payment|purchase))$`, `^(立即|确认|確認)(支付|付款|购买|購買)`)
)

// Where forms go.
var (
	payPath    = words(`pay|payments?|checkout|purchase|charge`, `支付`)
	signUpPath = words(`sign ?up|create account|accounts? (new|create)`, `注册`)
	oauthPath  = words(`oauth2?|authori[sz]e|consent`, `授权`)
)

func (f Field) is(p phrase) bool { return p.in(f.Autocomplete, f.Name, f.Label) }
func (f Field) isCard() bool     { return f.Type != "hidden" && f.is(cardField) }
func (f Field) isPassword() bool { return f.Type == "password" }

func (f Field) isSensitive() bool {
	return f.Type != "hidden" && (f.isPassword() || f.is(cardField) || f.is(secretField) || holdsCardNumber(f.Value))
}

var cardLike = regexp.MustCompile(`\b[2-6](?:[ -]?\d){14,18}\b`)

func holdsCardNumber(text string) bool {
	return slices.ContainsFunc(cardLike.FindAllString(text, 100), func(number string) bool {
		sum, digits := 0, []byte(strings.NewReplacer(" ", "", "-", "").Replace(number))
		slices.Reverse(digits)
		for i, digit := range digits { // Luhn's check
			n := int(digit-'0') * (1 + i%2)
			sum += n/10 + n%10
		}
		return sum%10 == 0
	})
}

type hazards []Hazard

func (hs *hazards) add(found bool, d Danger, sign string) {
	if found && !slices.ContainsFunc(*hs, func(h Hazard) bool { return h.Danger == d }) {
		*hs = append(*hs, Hazard{d, sign})
	}
}

// ofPress recognises what a button does: by its form's structure, and then by its words.
func ofPress(e Element) []Hazard {
	var hs hazards
	has := func(fits func(Field) bool) bool { return slices.ContainsFunc(e.Form.Fields, fits) }
	passwords := len(slices.DeleteFunc(slices.Clone(e.Form.Fields), func(f Field) bool { return !f.isPassword() }))
	current := passwords > 2 || has(func(f Field) bool { return strings.Contains(f.Autocomplete, "current-password") })
	fresh := passwords > 1 || has(func(f Field) bool { return strings.Contains(f.Autocomplete, "new-password") })
	path, method := "", ""
	if u, err := url.Parse(e.Form.Action); err == nil && e.Kind == Submit {
		path, method = u.Path, u.Query().Get("_method")
	}
	hs.add(has(Field.isCard), Paying, "the form takes a means of payment")
	hs.add(payPath.in(path), Paying, "the form goes to "+path)
	hs.add(fresh && !current, SigningUp, "the form sets a first password")
	hs.add(signUpPath.in(path), SigningUp, "the form goes to "+path)
	hs.add(strings.EqualFold(method, "delete") || has(func(f Field) bool { return f.Name == "_method" && strings.EqualFold(f.Value, "delete") }), Erasing, "the form's method is DELETE")
	hs.add(fresh && current, Permissions, "the form changes a password")
	hs.add(has(func(f Field) bool { return f.is(rightsField) }), Permissions, "the form has a field for rights")
	hs.add(oauthPath.in(path) || has(func(f Field) bool { return f.is(oauthField) }), Access, "the form is an authorisation")
	hs.add(has(func(f Field) bool { return f.Value != "" && f.isSensitive() }), Sensitive, "the form holds a secret or a personal number")

	const said = "so its wording says"
	deletes := deleteWords.in(e.Names...) || deleteWords.in(path)
	hs.add(payWords.in(e.Names...), Paying, said)
	hs.add(signUpWords.in(e.Names...), SigningUp, said)
	hs.add(eraseWords.in(e.Names...) || eraseWords.in(path) || deletes && (forGoodWords.in(e.Names...) || forGoodWords.in(e.Form.Text)), Erasing, said)
	hs.add(deletes, Deleting, "Remit cannot tell whether it can be undone")
	hs.add(rightsWords.in(e.Names...), Permissions, said)
	hs.add(accessWords.in(e.Names...), Access, said)
	return hs
}

func ofLink(e Element) []Hazard {
	var hs hazards
	const said = "so the link's wording says"
	hs.add(payLink.in(e.Names...), Paying, said)
	for _, name := range e.Names {
		order := len(strings.Fields(name)) <= 4 && len([]rune(name)) <= 30 && !strings.HasPrefix(plain(name, false), "how")
		hs.add(order && deleteWords.in(name) && (forGoodWords.in(name) || eraseWords.in(name)), Erasing, said)
		hs.add(order && deleteWords.in(name), Deleting, said)
	}
	return hs
}

func ofEntry(f Field, value string) []Hazard {
	var hs hazards
	f.Value = value
	hs.add(f.isSensitive(), Sensitive, "it is a secret, a means of payment or a personal number")
	hs.add(f.Type != "text" && f.Type != "textarea" && f.is(rightsField), Permissions, "the field is one for rights")
	return hs
}

// A Stop is a kind of page at which a brief can have its task paused.
type Stop = string

// The stops.
const (
	Login   Stop = "login"
	Payment Stop = "payment"
)

// Stops gives the kinds of page that this is.
func (s Sight) Stops() (stops []Stop) {
	if slices.ContainsFunc(s.Fields, Field.isCard) {
		stops = append(stops, Payment)
	}
	if slices.ContainsFunc(s.Fields, func(f Field) bool {
		return f.isPassword() || slices.ContainsFunc(strings.Fields(f.Autocomplete), func(token string) bool { return token == "username" || token == "one-time-code" })
	}) {
		stops = append(stops, Login)
	}
	return stops
}
