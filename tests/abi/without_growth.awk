# Usage: awk -f without_growth.awk BASELINE PRESENT
# Prints abidw's description PRESENT, with each struct that starts with its size cut back to the
# size that it has in BASELINE. abidiff's own suppression of members at the end would also hide
# other changes to such a struct.

function attribute(key) {
  return match($0, " " key "='[^']*'") ? substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 4) : ""
}

/<class-decl/ { struct = attribute("name"); bits = attribute("size-in-bits") + 0 }
/<data-member/ { offset = attribute("layout-offset-in-bits") + 0; in_member = 1 }

NR == FNR {
  if (in_member && offset == 0 && attribute("name") == "size") known_bits[struct] = bits
}

NR != FNR {
  has_grown = struct in known_bits && bits > known_bits[struct]
  if (has_grown && /<class-decl/) sub(/size-in-bits='[0-9]+'/, "size-in-bits='" known_bits[struct] "'")
  if (!(has_grown && in_member && offset >= known_bits[struct])) print
}

/<\/data-member/ { in_member = 0 }
