"""Why a column is set aside, in the words that the user sees."""

# The options say so.
ROW_NAMES = "row names"
LABEL = "label"
EXCLUDED = "excluded"
UNCHOSEN = "not in --columns"
VARIABLE_NAMES = "names the variables"  # of a table with samples in columns

# A Parquet file says so.
PANDAS_INDEX = "pandas index"
DEFAULT_INDEX = "pandas' default index"  # no column of the file, so it is not shown
PARTITION = "partition of the folder"
NESTED = "lists or records"
BESIDE_VECTORS = "beside the vectors"

# A PLINK file says so.
PEDIGREE = "describes the samples"
NOT_AUTOSOMAL = "not on an autosome"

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
# Goes after the reason of a column that is guessed to put the rows into groups.
AS_LABEL = ", used as the label"

# Columns that are set aside for any other reason go beside the results.
NOT_CARRIED = (EMPTY, UNCHOSEN, EXCLUDED, DEFAULT_INDEX, NESTED)
NOT_KEPT = (EXCLUDED, DEFAULT_INDEX)  # even with keep_columns
