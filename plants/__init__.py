"""The bundled plants, one a file, each written as a user writes theirs."""
