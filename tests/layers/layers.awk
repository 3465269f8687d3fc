# The first file is the table of layers, and the others are checked against it.

function layer_of(path,    row) {
  for (row = 1; row <= rows; ++row) if (path ~ pattern[row]) return name[row]
  return ""
}

function complain(problem) {
  printf "%s:%d: %s\n", FILENAME, FNR, problem
  has_failed = 1
}

FNR == NR {
  if (NF == 0 || $1 ~ /^#/) next
  name[++rows] = $1
  pattern[rows] = $2
  may_include[$1, $1]
  for (field = 3; field <= NF; ++field) may_include[$1, $field]
  next
}

/^[ \t]*#[ \t]*include[ \t]*[<"]/ {
  split($0, pieces, /[<">]/)
  header = pieces[2]
  from = layer_of(FILENAME)
  to = layer_of(header ~ /^apse\// ? "include/" header : header)
  # A relative path would hide the layer. Programs may name their own headers as they like.
  is_relative = header ~ /(^|\/)\.\.?\// || (to == "" && from != "programs" && $0 ~ /include[ \t]*"/)
  if (is_relative) {
    complain(header " must be named from the top of the tree")
  } else if (to != "" && !((from, to) in may_include)) {
    complain("layer '" from "' may not include " header ", of layer '" to "'")
  }
}

END { exit has_failed }
