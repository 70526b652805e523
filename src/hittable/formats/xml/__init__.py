"""Our XML scene language has version 1.

A file is UTF-8 or UTF-16, unless it declares another encoding. A `<!DOCTYPE>`, custom entities, URLs and pickled .npy
files are refused. Ids may be used before they are defined. Fields that differ only in case keep it, `2;` is an array of
one row, a `<mesh>` needs no semicolons, and an image's `file` may be a .npy array. Comments may hold `--`.

Your own class hides a built-in or installed element of the same name, other than a transform, and has none if its name
starts with `_`. If it has its own `__init__`, the attributes are that method's parameters. Each is read as a number, a
tuple, rows, `true`, `false` or `none` if it can be, and otherwise as text.
"""
