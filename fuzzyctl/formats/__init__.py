"""Everything that is read from a file or written to one, and the bridges to other libraries.

- `files` does all reading and writing, and `registry` chooses a model's format by its extension.
- `language/` is the rule language.
- `foreign/` has the formats of other fuzzy tools.
- `saved_*` is JSON, `c_*` is the export to C, and `tables` and `table_*` are CSV.
"""
