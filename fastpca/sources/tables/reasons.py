"""Why a column is set aside, in the words that the user sees."""

# The options say so.
ROW_NAMES = "row names"
LABEL = "label"
EXCLUDED = "excluded"
UNCHOSEN = "not in --columns"

# Its cells say so, some of them together with its heading.
EMPTY = "empty"
TEXT = "text"
DATES = "dates"
IDENTIFIERS = "identifiers"
CLASS_NUMBERS = "class numbers"
ROW_NUMBERS = "counts the rows"
PADDED_CODES = "codes with leading zeros"

# Goes before a reason that the heading suggests and the cells do not confirm.
DOUBT = "may be "
