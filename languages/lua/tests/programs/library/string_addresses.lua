-- Equal short strings have one address. gsub gives back a long subject only if it replaced nothing.
local function same(a, b) return ("%p"):format(a) == ("%p"):format(b) end
local long = ("x"):rep(99)
print(same(("ab"):rep(2), "abab"), same("a", "b"), same(long, ("x"):rep(99))) --> true	false	false
print(same(long, long:gsub("x", {})), same(long, long:gsub("x", "x"))) --> true	false
