"""Why a column is set aside, in the words that the user sees."""

# The options say so.
ROW_NAMES = "row names"
LABEL = "label"
EXCLUDED = "excluded"
UNCHOSEN = "not in --columns"

# A Parquet file says so.
PANDAS_INDEX = "pandas index"
DEFAULT_INDEX = "pandas' default index"  # no column of the file, so it is not shown
PARTITION = "partition of the folder"
NESTED = "lists or records"
BESIDE_VECTORS = "beside the vectors"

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

# Columns that are set aside for any other reason go beside the results.
NOT_CARRIED = (EMPTY, UNCHOSEN, EXCLUDED, DEFAULT_INDEX, NESTED)
