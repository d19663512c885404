-- gsub replaces through a string, table or function, and keeps a match when told nil or false.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function replace(s, ...) return s:gsub(...) end
print(hot(replace, "ab cd", "(%a)(%a)", "%2%1%0%%")) --> baab% dccd%	2
print(hot(replace, "abc", "%a*", "-")) --> -	1
print(hot(replace, "abc", "", ".")) --> .a.b.c.	4
print(hot(replace, "aaa", "^a", "b")) --> baa	1
print(hot(replace, "aaa", "a", 1, 2)) --> 11a	2
print(hot(replace, "$a $b $c", "%$(%a)", { a = 1.5, b = false })) --> 1.5 $b $c	3
print(hot(replace, "ab cd", "()(%a+)", function(at, word)
  if at > 1 then return (word:gsub(".", string.upper)) end
end)) --> ab CD	2
print(fails(replace, "a", "a", "%2")) --> string_gsub.lua:10: invalid capture index %2
print(fails(replace, "a", "a", { a = {} }))
--> string_gsub.lua:10: invalid replacement value (a table)
