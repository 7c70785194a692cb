"""Imports of files, queries and posted points, and taking one out again.

Others start an import through `importing` or `posted`, with an `intake.Intake` that reads its inputs. `import_table` is
the record of each import, and `withdrawal` takes an import's points out of their days, or puts them back.
"""
