package dataset

import (
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// This file tells from a column's name and type what the column is for. It never looks at values, so that every
// export of a table gets the same features. Numbers in a text file have no type, so there the name decides alone.

// role is what a column is for, if it is not a measurement. Its text is the reason that the summary gives.
type role string

const (
	measurement role = ""
	idRole      role = "an id"
	keyRole     role = "named like a key"
	rowRole     role = "named like a row number"
	codeRole    role = "named like a code"
	dateRole    role = "named like a date"
	labelRole   role = "named like a label from an earlier model"
	idListRole  role = "named like a list of ids"
)

// identifiesRows reports whether users join on columns of this role, so that the assignments should have them.
func (r role) identifiesRows() bool { return r == idRole || r == keyRole || r == rowRole }

// entities are the things that tables commonly have ids and numbers for. A database that folds CustomerID into one
// letter case leaves only this word to tell the name from humid.
const entities = `account|acct|client|cust|customer|device|emp|employee|event|invoice|item|member|movie|order|passenger|` +
	`patient|person|policy|product|record|row|sample|session|store|student|ticket|transaction|user`

// The patterns match a name as spacedWords gives it.
var (
	idWord = `(id|uuid|guid|(` + entities + `)id)`
	// pandas adds x and y to the names of columns that it merges.
	endsInID     = regexp.MustCompile(`(^| )` + idWord + `( [xy])?$`)
	hasID        = regexp.MustCompile(`(^| )` + idWord + ` `)
	beginsWithID = regexp.MustCompile(`^id \pL`)

	// quantity matches the words that turn a name into a measure of the thing named: lines of code, sales per sku.
	quantity = regexp.MustCompile(`^(n|nb|num|no|number|count|total|sum|avg|mean|min|max|pct|has|is|unique|distinct|distance|dist|days) |` +
		` (of|per|in|by|with|since) |` +
		` (count|cnt|ratio|rate|share|pct|score|freq|frequency|len|length|size|age|mm|cm|emb|embedding|vec|dim)( \d+)?$`)

	keyName = regexp.MustCompile(`.key( [xy])?$`)
	// notAKey lists the other uses of the word key, and the English words that end in it.
	notAKey = regexp.MustCompile(`(^| )((song|track|music|musical|major|minor|low|hot|turn) ?|mon|don|tur|hoc|joc|whis|mic|tu)key$`)
	// Warehouses mark surrogate, primary and foreign keys with these letters.
	keyMark = regexp.MustCompile(`. (sk|pk|fk)$|^(pk|fk|sk) .`)

	rowNumber = regexp.MustCompile(`^(index level \d+|unnamed 0( \d+)?|level 0|source row|row ?(num|number|no|nr|index|idx))$`)
	indexName = regexp.MustCompile(`^(index|idx)$`)

	postcode = regexp.MustCompile(`(^| )((zip|post|postal|pin) ?code( prefix)?|zip( \d)?|plz|fips|sku|ean|upc|gtin|isbn|barcode)$`)
	codeName = regexp.MustCompile(`(^| )(code|(` + entities + `|card|line|part|phone|serial) ?(number|no|nr|nbr))$`)

	// Dates that are typed, or written as text, are no features. Nor should 20270104 or a spreadsheet's 46391 be.
	dateName = regexp.MustCompile(`(^| )(date|datetime|timestamp)$|^(created|updated|modified) (at|on)$`)
	notADate = regexp.MustCompile(`(^| )(to|until|from|before|after|past|on) `)

	labelName = regexp.MustCompile(`(^| )(cluster|label|labels|kmeans)$|^(cluster|kmeans) (num|number|no|index|assignment|k \d+)$`)
	className = regexp.MustCompile(`^(class|target|prediction|(customer |user )?segment)$`)

	idList        = regexp.MustCompile(`(^| )(ids|id list)$`)
	integerSet    = regexp.MustCompile(`(^| )(keys|codes|indices|indexes|labels|tags|tokens|mask|categories|offsets|shape)$`)
	vectorName    = regexp.MustCompile(`(^| )(emb|embed|embeddings?|vec|vectors?|features?|pixels|image|values|counts|histogram|descriptors?)( |$)`)
	embeddingName = regexp.MustCompile(`(^| )embeddings?$`)
)

// roleOf tells what a column is for.
func roleOf(name string, field *Field) role {
	words := spacedWords(name)
	// A key that has gaps often arrives as floating point, so the type settles only the names that have two meanings.
	mayBeInteger := !holdsFractions(field.Type)
	switch {
	case field.RowLabel, endsInID.MatchString(words):
		return idRole
	case field.Kind == table.Vector:
		if idList.MatchString(words) || mayBeInteger && integerSet.MatchString(words) {
			return idListRole
		}
		return measurement
	case quantity.MatchString(words):
		return measurement
	case beginsWithID.MatchString(words):
		return idRole
	case field.Kind != table.Number:
		return measurement
	case mayBeInteger && hasID.MatchString(words):
		return idRole
	case keyName.MatchString(words) && !notAKey.MatchString(words), mayBeInteger && keyMark.MatchString(words):
		return keyRole
	case rowNumber.MatchString(words), mayBeInteger && indexName.MatchString(words):
		return rowRole
	case postcode.MatchString(words), mayBeInteger && codeName.MatchString(words):
		return codeRole
	case mayBeInteger && dateName.MatchString(words) && !notADate.MatchString(words):
		return dateRole
	case labelName.MatchString(words), mayBeInteger && className.MatchString(words):
		return labelRole
	}
	return measurement
}

// nameWord matches one word of a name: a number, a word that may begin with capitals, or a run of capitals.
var nameWord = regexp.MustCompile(`\d+|\p{Lu}*\p{Ll}+|\p{Lu}+|\pL+`)

// capitalsThenWord finds the end of the abbreviation in IDNumber. It leaves the plural IDs whole.
var capitalsThenWord = regexp.MustCompile(`(\p{Lu})(\p{Lu}(?:\p{Ll}{2}|d))`)

// spacedWords turns customer_id, CustomerID and "Customer ID#" alike into "customer id".
func spacedWords(name string) string {
	words := nameWord.FindAllString(capitalsThenWord.ReplaceAllString(name, "$1 $2"), -1)
	return strings.ToLower(strings.Join(words, " "))
}

// holdsFractions reports whether a number, or the elements of a vector, are floating point or have decimal places.
func holdsFractions(t arrow.DataType) bool {
	element, _ := table.Element(t)
	decimal, isDecimal := element.(arrow.DecimalType)
	return arrow.IsFloating(element.ID()) || isDecimal && decimal.GetScale() > 0
}

// mayBeOtherList reports whether a vector column could as well be a list of another kind. A list of 32-bit or 64-bit
// integers is often a list of references, and a list of lists the outline of a shape.
func (col *column) mayBeOtherList() bool {
	t := col.field().Type
	if t.ID() == arrow.FIXED_SIZE_LIST || t.ID() == arrow.EXTENSION || vectorName.MatchString(spacedWords(col.name)) {
		return false
	}
	element, lists := table.Element(t)
	return col.field().MayBeOtherList || lists > 1 ||
		slices.Contains([]arrow.Type{arrow.INT32, arrow.UINT32, arrow.INT64, arrow.UINT64}, element.ID())
}

// hidesVector reports whether a column is evidently meant as a vector, but is in a form that cannot be read as one.
func (col *column) hidesVector() bool {
	field, words := col.field(), spacedWords(col.name)
	if field.Kind != table.Other || field.Unit != 0 || quantity.MatchString(words) {
		return false
	}
	return embeddingName.MatchString(words) || vectorName.MatchString(words) && containsFloatList(field.Type)
}

func containsFloatList(t arrow.DataType) bool {
	nested, isNested := t.(arrow.NestedType)
	if !isNested {
		return false
	}
	list, isList := t.(arrow.ListLikeType)
	if isList && arrow.IsFloating(list.Elem().ID()) {
		return true
	}
	return slices.ContainsFunc(nested.Fields(), func(field arrow.Field) bool { return containsFloatList(field.Type) })
}
