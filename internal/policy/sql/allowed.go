package sql

import "strings"

// A form says which fields of a node are known. A node of any other kind, or with any other field,
// is refused, so syntax that a later parser learns stays closed.
type form struct {
	values []string // fields that hold expressions
	others []string // fields that are inert, or that the walker looks at itself
}

func fields(values, others string) form { return form{strings.Fields(values), strings.Fields(others)} }

var expressions = map[string]form{
	"A_ArrayExpr":      fields("elements", ""),
	"A_Const":          fields("", "ival fval boolval sval bsval isnull"),
	"A_Expr":           fields("lexpr rexpr", "kind name"),
	"A_Indices":        fields("lidx uidx", "is_slice"),
	"A_Indirection":    fields("arg indirection", ""),
	"BoolExpr":         fields("args", "boolop"),
	"BooleanTest":      fields("arg", "booltesttype"),
	"CaseExpr":         fields("arg args defresult", ""),
	"CaseWhen":         fields("expr result", ""),
	"CoalesceExpr":     fields("args", ""),
	"ColumnRef":        fields("", "fields"),
	"FuncCall":         fields("args agg_order agg_filter", "funcname over agg_within_group agg_star agg_distinct funcformat"),
	"GroupingFunc":     fields("args", ""),
	"GroupingSet":      fields("content", "kind"),
	"List":             fields("items", ""),
	"MinMaxExpr":       fields("args", "op"),
	"NullTest":         fields("arg", "nulltesttype"),
	"RowExpr":          fields("args", "row_format"),
	"SQLValueFunction": fields("", "op typmod"),
	"SortBy":           fields("node", "sortby_dir sortby_nulls"),
	"SubLink":          fields("testexpr", "subLinkType operName subselect"),
	"TypeCast":         fields("arg", "typeName"),
	"WindowDef":        fields("partitionClause orderClause startOffset endOffset", "name refname frameOptions"),
}

// The forms of what is not an expression.
var (
	selectForm = fields("whereClause havingClause windowClause valuesLists",
		"withClause fromClause targetList distinctClause groupClause groupDistinct sortClause limitCount limitOffset limitOption op all larg rarg")
	withForm     = fields("", "ctes")
	cteForm      = fields("", "ctename aliascolnames ctematerialized ctequery")
	targetForm   = fields("", "name val")
	orderForm    = fields("", "node sortby_dir sortby_nulls")
	tableForm    = fields("", "schemaname relname inh relpersistence alias")
	subqueryForm = fields("", "lateral subquery alias")
	joinForm     = fields("quals", "jointype larg rarg usingClause")
	typeForm     = fields("typmods", "names typemod arrayBounds")
)

// remedies words the refusal of the kinds and fields that a model is likely to try.
var remedies = map[string]string{
	"intoClause":       "SELECT INTO makes a table; remove INTO",
	"lockingClause":    "FOR UPDATE and FOR SHARE take locks; remove the clause",
	"recursive":        "WITH RECURSIVE need never end; do without it",
	"catalogname":      "a table's name may not begin with a database",
	"isNatural":        "a NATURAL join compares columns that it does not name; join with ON",
	"alias":            "a join may not have an alias; give one to each table",
	"join_using_alias": "a join may not have an alias; give one to each table",
	"useOp":            "ORDER BY takes ASC or DESC, not USING",
	"String":           "(value).name can call a function; write table.column or function(value)",
	"A_Star":           "(value).* is not allowed; name each column",
	"ParamRef":         "there are no parameters such as $1; write the value",
	"RangeFunction":    "FROM takes tables and subqueries, not functions",
	"RangeTableSample": "TABLESAMPLE is not allowed; use LIMIT",
	"CollateClause":    "COLLATE is not allowed; remove it",
	"NamedArgExpr":     "give a function's arguments by position",
}

// common are the built-in functions that change nothing, read no table, file or setting, and
// whose result is not much larger than their arguments.
var common = strings.Fields(`
	avg bool_and bool_or count every max min mode percentile_cont percentile_disc stddev sum variance
	cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
	abs ceil ceiling div exp floor ln log mod power round sign sqrt trunc width_bucket
	btrim char_length concat concat_ws initcap left length lower ltrim position replace reverse right rtrim
	split_part starts_with strpos substr substring to_char to_number upper
	age date date_bin date_part date_trunc extract make_date now overlaps timezone to_date to_timestamp
	array_length array_position array_to_string cardinality jsonb_array_length jsonb_extract_path_text jsonb_typeof`)

// gathering are common too, except under a cap on rows: they can put every row in one.
var gathering = strings.Fields("array_agg json_agg jsonb_agg string_agg")

// implied are the functions that the parser itself puts in LIKE and SIMILAR TO.
var implied = strings.Fields("pg_catalog.like_escape pg_catalog.similar_to_escape")

// A cast or an operator calls a function, so only PostgreSQL's own plain ones are allowed.
var (
	types = strings.Fields(`bool bpchar date float4 float8 int2 int4 int8 interval json jsonb numeric
		text time timestamp timestamptz timetz uuid varchar`)
	operators = strings.Fields(`= <> < > <= >= + - * / % ^ || ~~ !~~ ~~* !~~* ~ !~ ~* !~* -> ->> #> #>> @> <@ && ? ?| ?&`)
)

var clocks = strings.Fields(`SVFOP_CURRENT_DATE SVFOP_CURRENT_TIME SVFOP_CURRENT_TIME_N SVFOP_CURRENT_TIMESTAMP
	SVFOP_CURRENT_TIMESTAMP_N SVFOP_LOCALTIME SVFOP_LOCALTIME_N SVFOP_LOCALTIMESTAMP SVFOP_LOCALTIMESTAMP_N`)
