"""Expressions over a table's columns, in the syntax of SQL.

`parser.parse` makes a tree of the text, and needs no table. `compiler.Compiler` checks the tree's
types against a table, reads each literal as the column beside it is read, and builds a polars
expression. Only functions, casts and patterns go to polars' SQL, written afresh from the tree, so
an expression can read nothing but its table.

The modules from `typed` upward import polars, so import them inside functions.
"""
