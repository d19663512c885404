-- find, match and gmatch follow the pattern language, whether or not the pattern varies.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function find(s, ...) return s:find(...) end
local function match(s, ...) return s:match(...) end
print(hot(find, "a.b.c", ".", 3, true)) --> 4	4
print(hot(find, "key = 12", "(%a+)%s*=%s*()(%d+)$")) --> 1	8	key	7	12
print(find("abc", "", 4), find("abc", "", 5), find("abc", "^b"), find("abc", "^b", -2))
--> 4	nil	nil	2	2
print(hot(match, "<a><b>", "<(.-)>"), hot(match, "<a><b>", "<(.*)>"), match("color", "colou?r"))
--> a	a><b	color
print(match("f(a(b)c)d", "%b()"), match("cat concat", "()%f[%a]con"), match([[x 'a"b' y]], [[(["'])(.-)%1]]))
--> (a(b)c)	5	'	a"b
print(match("a-]b", "[]-]+"), match("12ab_", "[^%d_]+"), match("a$b^", "a$b^"), #match("a\0b", "\0."))
--> -]	ab	a$b^	2
local found = {}
for word, at in ("one,,three"):gmatch("(%a*)()") do found[#found + 1] = word .. at end
print(table.concat(found, " ")) --> one4 5 three11
print(fails(match, "a", "[a")) --> string_patterns.lua:11: malformed pattern (missing ']')
print(fails(match, "a", "(a")) --> string_patterns.lua:11: unfinished capture
print(fails(match, "a", "%")) --> string_patterns.lua:11: malformed pattern (ends with '%')
